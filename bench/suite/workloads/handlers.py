"""Jobs whose handlers are not built in."""

import asyncio
import statistics
import time

from .. import models
from ..api import Api, Json, batches
from ..crowd import Crowd, Post
from ..trial import Trial, expect
from .flows import TASKS, carry_text, starts

EXTERNAL_WORKERS = 8
WAKES = 200
WARM_UP_INSTANCES = 100


async def url(trial: Trial) -> None:
    await run_chains(trial, models.service_task("url"))
    expect("jobs at the URL", len(trial.cluster.service.jobs), trial.size)


async def url_with_variables(trial: Trial) -> None:
    instances = 50
    await trial.api.deploy(models.chain(models.service_task("url"), TASKS))
    await carry_text(trial, models.KEY, instances, trial.size)
    expect("the URL got the variables", trial.cluster.service.bytes_read > instances * TASKS * trial.size, True)


async def program(trial: Trial) -> None:
    await run_chains(trial, models.service_task("exec"))


async def stream(trial: Trial) -> None:
    await count_along_chains(trial, models.service_task("stream"))


async def node_url(trial: Trial) -> None:
    await count_along_chains(trial, models.service_task("nodeUrl"))


async def stream_alone(trial: Trial) -> None:
    """The time of a step, as a client sees it that waits for one chain after another."""

    async def run(instances: int) -> None:
        for start in starts(models.KEY, instances, count=0):
            ended = await trial.api.post("/v1/instances?wait=1m", start)
            expect("the tasks' count", ended["variables"]["count"], TASKS)

    await trial.api.deploy(models.chain(models.service_task("stream"), TASKS))
    await run(WARM_UP_INSTANCES)
    began = time.perf_counter()
    await run(trial.size)
    trial.note("", (time.perf_counter() - began) * 1e3 / trial.size / TASKS, "ms")


async def script(trial: Trial) -> None:
    await count_along_chains(trial, models.script_task("execution.setVariable('count', count + 1)"))


async def count_along_chains(trial: Trial, task: str) -> None:
    ids = await run_chains(trial, task)
    expect("the tasks' count", (await trial.api.get(f"/v1/instances/{ids[-1]}"))["variables"]["count"], TASKS)


async def run_chains(trial: Trial, task: str) -> list[str]:
    await trial.api.deploy(models.chain(task, TASKS))
    return await trial.run(starts(models.KEY, trial.size // TASKS, count=0), TASKS)


async def fetch(api: Api, most: int, wait_ms: int = 0) -> list[Json]:
    topics = [{"topicName": "external", "lockDuration": 600_000}]
    asked = {"workerId": "bench", "usePriority": True, "maxTasks": most, "asyncResponseTimeout": wait_ms}
    tasks: list[Json] = await api.post("/engine-rest/external-task/fetchAndLock", asked | {"topics": topics})
    return tasks


def completion(task: Json) -> Post:
    result = {"workerId": "bench", "variables": {"paid": {"value": True}}}
    return f"/engine-rest/external-task/{task['id']}/complete", result


async def external(per_fetch: int, trial: Trial) -> None:
    async def work() -> None:
        crowd = Crowd(trial.api, per_fetch)
        while tasks := await fetch(trial.api, per_fetch):
            await crowd.post(map(completion, tasks))

    await trial.api.deploy(models.chain(models.EXTERNAL_TASK, 1))
    await trial.api.start(batches(starts(models.KEY, trial.size, amount=5)))
    async with trial.clock(trial.size, "tasks"):
        await asyncio.gather(*(work() for _ in range(EXTERNAL_WORKERS)))
    await trial.check_states(completed=trial.size)


async def long_polls(trial: Trial) -> None:
    """The time from a start until one of many idle polls has its task."""
    woken: asyncio.Queue[float] = asyncio.Queue()

    async def poll() -> None:
        [task] = await fetch(trial.api, 1, wait_ms=600_000)
        woken.put_nowait(time.perf_counter())
        await trial.api.post(*completion(task))

    await trial.api.deploy(models.chain(models.EXTERNAL_TASK, 1))
    delays = []
    async with asyncio.TaskGroup() as group:
        for _ in range(trial.size):
            group.create_task(poll())
        await asyncio.sleep(2)
        for _ in range(WAKES):
            began = time.perf_counter()
            await trial.api.post("/v1/instances", {"key": models.KEY})
            delays.append((await woken.get() - began) * 1e3)
            await asyncio.sleep(0.005)
        await trial.api.start(batches(starts(models.KEY, trial.size - WAKES)))
    await trial.check_states(completed=trial.size)
    trial.note("median", statistics.median(delays), "ms")
    trial.note("p99", statistics.quantiles(delays, n=100)[-1], "ms")
