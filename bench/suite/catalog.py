"""Every workload, with its sizes and the table that it belongs to."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from .models import script_task, service_task
from .trial import Trial
from .workloads import capacity, console, deployments, flows, handlers, starts, tenants, throughput, waits

Run = Callable[[Trial], Awaitable[None]]


@dataclass(frozen=True)
class Workload:
    name: str
    run: Run
    sizes: tuple[int, ...]
    # What a size counts.
    things: str
    # How many run before it begins.
    workers: int = 2
    # Runs on the cluster that this one leaves.
    then: "Workload | None" = None


def in_parallel(task: str) -> Run:
    return partial(flows.loop_over_items, task, sequential=False)


def in_sequence(task: str) -> Run:
    return partial(flows.loop_over_items, task, sequential=True)


# Each size is ten times the one before it.
GROWING = [
    Workload("chains", flows.chains, (1000, 10_000), "instances"),
    Workload("chain-with-inputs", flows.chains_with_inputs, (3000, 30_000), "instances"),
    Workload("long-chain", flows.long_chains, (100, 1000), "tasks in sequence"),
    Workload("fork-join", flows.forks, (1000, 10_000), "instances"),
    Workload("wide-fork", flows.wide_forks, (100, 1000), "branches"),
    Workload("multi-instance", flows.loops, (100, 1000), "instances"),
    Workload("long-loop", flows.long_loop, (100, 1000, 10_000), "iterations"),
    Workload("parallel-items", in_parallel(service_task("noop")), (500, 5000, 50_000), "items"),
    Workload("sequential-items", in_sequence(service_task("noop")), (500, 5000, 50_000), "items"),
    Workload("parallel-items-built-in", in_parallel(service_task("sleep")), (5000, 50_000), "items"),
    Workload("parallel-items-script", in_parallel(script_task("item.length")), (300, 3000), "items"),
    Workload("parallel-items-url", in_parallel(service_task("url")), (500, 5000, 50_000), "items"),
    Workload("parallel-items-url-omitted", in_parallel(service_task("urlWithoutItems")), (5000, 50_000), "items"),
    Workload("parallel-items-stream", in_parallel(service_task("stream")), (5000, 50_000), "items"),
    Workload("sequential-items-url", in_sequence(service_task("url")), (500, 5000), "items"),
    Workload("calls", flows.calls, (500, 5000), "starts"),
    Workload("deep-calls", flows.deep_calls, (10, 100), "levels"),
    Workload("timers", waits.timers, (10_000, 100_000), "timers"),
    Workload("messages", partial(waits.messages, "/v1/messages", "name"), (10_000, 100_000), "instances"),
    Workload("simultaneous-messages", waits.simultaneous_messages, (100, 1000), "messages at once"),
    Workload("early-messages", waits.early_messages, (2000, 20_000), "messages"),
    Workload("user-tasks", waits.user_tasks, (1000, 10_000), "tasks"),
    Workload("rollback", waits.rollback, (100, 1000), "steps"),
    Workload("variables", flows.growing_variables, (1000, 10_000, 100_000, 1_000_000), "bytes"),
    Workload("variables-url", handlers.url_with_variables, (1000, 10_000, 100_000, 1_000_000), "bytes"),
    Workload("variables-100k", partial(flows.variables, 100_000), (200, 2000), "instances"),
    Workload("variables-1m", partial(flows.variables, 1_000_000), (30, 300), "instances"),
    Workload("url-handler", handlers.url, (2000, 20_000), "jobs"),
    Workload("exec-handler", handlers.program, (300, 3000), "jobs"),
    Workload("node-url-handler", handlers.node_url, (20_000, 200_000), "jobs"),
    Workload("stream-handler", handlers.stream, (30_000, 300_000), "jobs"),
    Workload("script-handler", handlers.script, (30_000, 300_000), "jobs"),
    Workload("external-handler", partial(handlers.external, 50), (2000, 20_000), "jobs"),
    Workload("deploy", deployments.growing, (1000, 10_000), "tasks in a file"),
    Workload("many-processes", deployments.many_processes, (100, 1000, 10_000), "processes in a file"),
    Workload("backlog", capacity.backlog, (100_000, 1_000_000), "jobs", workers=0),
]

CAMUNDA_START = f"/engine-rest/process-definition/key/{starts.KEY}/start"
INTERFACES = [
    Workload("rest-start", partial(starts.singly, "/v1/instances", {"key": starts.KEY}), (10_000,), "starts"),
    Workload("rest-batch", starts.in_batches, (30_000,), "starts"),
    Workload("start-queue", starts.from_queue, (10_000,), "starts"),
    Workload("cli", starts.command_line, (50,), "instances"),
    Workload("camunda-start", partial(starts.singly, CAMUNDA_START, {}), (10_000,), "starts"),
    Workload("camunda-message", partial(waits.messages, "/engine-rest/message", "messageName"), (10_000,), "instances"),
    Workload("camunda-tasks", waits.camunda_tasks, (10_000,), "tasks"),
    Workload("camunda-fetch-one", partial(handlers.external, 1), (2000,), "jobs"),
    Workload("camunda-long-poll", handlers.long_polls, (1000,), "idle polls"),
    Workload("stream-alone", handlers.stream_alone, (500,), "instances"),
    Workload("wait-on-parent", waits.wait_on_parent, (10_000,), "children"),
    Workload("deploy-largest", deployments.largest, (10,), "files"),
]

CONSOLE = Workload("console", console.pages, (1000, 1_000_000), "waiting instances")
STORED = Workload("stored", capacity.stored, CONSOLE.sizes, CONSOLE.things, then=CONSOLE)
WORKERS = Workload("workers", capacity.workers, (1, 2, 4, 8, 16, 32), "workers", workers=0)
IDLE = Workload("idle", capacity.idle, (10_000,), "instances")
TENANTS = Workload("tenants", tenants.turns, (100_000,), "waiting instances", workers=0)

ALL = [*GROWING, *INTERFACES, WORKERS, TENANTS, IDLE, STORED]
NAMES = [throughput.NAME, *(workload.name for workload in ALL)]

# For each workload that the peers run, Weir's figure: its workload, size and part.
COMPARED = {
    "chain": (throughput.NAME, throughput.INSTANCES, "batch"),
    "alone": (throughput.NAME, throughput.INSTANCES, "alone, each step"),
    "fork-join": ("fork-join", 10_000, ""),
    "multi-instance": ("multi-instance", 1000, ""),
    "calls": ("calls", 5000, ""),
    "timers": ("timers", 10_000, ""),
    "messages": ("messages", 10_000, ""),
    "user-tasks": ("user-tasks", 10_000, ""),
    "variables-100k": ("variables-100k", 2000, ""),
    "variables-1m": ("variables-1m", 300, ""),
}
# Further figures of Weir, and the peers' workloads that they stand beside.
ALSO_COMPARED = {
    "stream-handler": ("stream-handler", 300_000, ""),
    "node-url-handler": ("node-url-handler", 200_000, ""),
    "script-handler": ("script-handler", 300_000, ""),
    "stream-alone": ("stream-alone", 500, ""),
}
BESIDE = {"stream-handler": "chain", "node-url-handler": "chain", "script-handler": "chain", "stream-alone": "alone"}
