"""The models that the peers run too, and generated ones of any size."""

from collections.abc import Iterable
from itertools import pairwise

from . import REPOSITORY

# The key of every generated process.
KEY = "generated"
USER_TASK = '<userTask id="{id}"/>'
SLEEP_FOR_A_DAY = """<intermediateCatchEvent id="{id}">
    <timerEventDefinition><timeDuration>P1D</timeDuration></timerEventDefinition></intermediateCatchEvent>"""
EXTERNAL_TASK = '<serviceTask id="{id}" camunda:type="external" camunda:topic="external"/>'


def shared() -> list[bytes]:
    return [file.read_bytes() for file in sorted((REPOSITORY / "bench/models").glob("*.bpmn"))]


def service_task(job_type: str) -> str:
    """Not exclusive, so that the branches and iterations of one instance run in parallel."""
    attributes = f'camunda:delegateExpression="${{{job_type}}}" camunda:exclusive="false"'
    return f'<serviceTask id="{{id}}" {attributes}></serviceTask>'


def script_task(source: str) -> str:
    return f'<scriptTask id="{{id}}" scriptFormat="javascript"><script>{source}</script></scriptTask>'


def over_items(task: str, sequential: bool) -> str:
    loop = f"""<multiInstanceLoopCharacteristics isSequential="{str(sequential).lower()}"
        camunda:collection="items" camunda:elementVariable="item"/>"""
    return task.replace(">", f">{loop}", 1)


def chain(task: str, length: int) -> bytes:
    tasks = numbered(task, length)
    return process(tasks.values(), pairwise(["start", *tasks, "end"]))


def fork(task: str, width: int) -> bytes:
    tasks = numbered(task, width)
    gateways = ['<parallelGateway id="fork"/>', '<parallelGateway id="join"/>']
    branches = [flow for name in tasks for flow in pairwise(["fork", name, "join"])]
    return process([*gateways, *tasks.values()], [("start", "fork"), *branches, ("join", "end")])


def calls_side_by_side(called: str, count: int) -> bytes:
    cardinality = f"<loopCardinality>{count}</loopCardinality>"
    loop = f"<multiInstanceLoopCharacteristics>{cardinality}</multiInstanceLoopCharacteristics>"
    return chain(f'<callActivity id="{{id}}" calledElement="{called}">{loop}</callActivity>', 1)


def many_processes(keys: Iterable[str], task: str) -> bytes:
    """One file, with a process of this one task for each key."""

    def body(key: str) -> str:
        flow = f'<sequenceFlow id="{key}-flow" sourceRef="{key}-start" targetRef="{key}-task"/>'
        return f'<startEvent id="{key}-start"/>{task.replace("{id}", f"{key}-task")}{flow}'

    return file({key: body(key) for key in keys})


def numbered(task: str, count: int) -> dict[str, str]:
    return {f"task{number}": task.replace("{id}", f"task{number}") for number in range(count)}


def process(nodes: Iterable[str], flows: Iterable[tuple[str, str]]) -> bytes:
    wires = (f'<sequenceFlow id="{a}-{b}" sourceRef="{a}" targetRef="{b}"/>' for a, b in flows)
    body = "\n".join([*nodes, *wires])
    return file({KEY: f'<startEvent id="start"/><endEvent id="end"/>{body}'})


def file(bodies: dict[str, str]) -> bytes:
    processes = "".join(f'<process id="{key}" isExecutable="true">{body}</process>' for key, body in bodies.items())
    return f"""<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"
        xmlns:camunda="http://camunda.org/schema/1.0/bpmn" targetNamespace="urn:weir:bench">
        {processes}</definitions>""".encode()
