"""Instances that wait for a time, a message or a person."""

import asyncio
import random
import time
from datetime import UTC, datetime

from .. import models
from ..api import PAGE, batches
from ..crowd import Crowd
from ..trial import Trial, expect
from .flows import starts

PAGE_OF_CAMUNDA = f"/engine-rest/task?maxResults={PAGE}"


def business_keys(count: int) -> list[str]:
    return [f"order-{number}" for number in range(count)]


async def start_waiting(trial: Trial, key: str) -> list[str]:
    """Returns the business keys, in an order that is not that of the tables."""
    keys = business_keys(trial.size)
    await trial.api.start(batches({"key": key, "businessKey": business_key} for business_key in keys))
    return random.Random(1).sample(keys, len(keys))


async def timers(trial: Trial) -> None:
    # A sample of starts says how far off the moment must be for all to be waiting by then.
    sample, began = trial.size // 10, time.time()
    await trial.api.start(batches(starts("timers", sample, due="2999-01-01T00:00:00Z")))
    due = time.time() + 1 + 2 * (time.time() - began) * trial.size / sample
    await trial.begin_round()
    await trial.api.start(batches(starts("timers", trial.size, due=datetime.fromtimestamp(due, UTC).isoformat())))
    await trial.check_states(active=trial.size)
    expect("all were started before they were due", time.time() < due, True)
    await asyncio.sleep(due - time.time() - 0.1)
    async with trial.clock(trial.size, "timers", begins=due):
        await trial.all_ended()
    await trial.check_states(completed=trial.size)


async def messages(path: str, name_field: str, trial: Trial) -> None:
    keys = await start_waiting(trial, "messages")
    async with trial.clock(trial.size, "messages"):
        await Crowd(trial.api).post((path, {name_field: "paid", "businessKey": key}) for key in keys)
        await trial.all_ended()
    await trial.check_states(completed=trial.size)


async def simultaneous_messages(trial: Trial) -> None:
    """All are sent at once: first each to the id of its receiver, and then each to any receiver."""
    crowd = Crowd(trial.api, trial.size)
    for part in ("by id", "to any"):
        await trial.begin_round()
        ids = await trial.api.start(batches(starts("messages", trial.size)))
        addresses = ({"instanceId": instance} if part == "by id" else {"any": True} for instance in ids)
        async with trial.clock(trial.size, "messages", part):
            await crowd.post(("/v1/messages", {"name": "paid", **address}) for address in addresses)
        await trial.check_states(completed=trial.size)


async def wait_on_parent(trial: Trial) -> None:
    """No child comes to rest, so the answer should come after the second that it asks for."""
    await trial.api.deploy(models.many_processes(["child"], models.SLEEP_FOR_A_DAY))
    await trial.api.deploy(models.calls_side_by_side("child", trial.size))
    [parent] = await trial.api.start(batches(starts(models.KEY, 1)))
    while await trial.cluster.connection.fetchval("SELECT count(*) FROM timers WHERE due_at > now()") < trial.size:
        await asyncio.sleep(0.1)
    async with trial.clock(1, "answers"):
        await trial.api.get(f"/v1/instances/{parent}?wait=1s")
    await trial.check_states(active=trial.size + 1)


async def early_messages(trial: Trial) -> None:
    """All messages are held before the first of their receivers starts."""
    keys = business_keys(trial.size)
    async with trial.clock(trial.size, "messages"):
        await Crowd(trial.api).post(("/v1/messages", {"name": "paid", "businessKey": key}) for key in keys)
        await start_waiting(trial, "messages")
        await trial.all_ended()
    await trial.check_states(completed=trial.size)


async def user_tasks(trial: Trial) -> None:
    await start_waiting(trial, "user-tasks")
    async with trial.clock(trial.size, "tasks"):
        ids = [task["id"] async for task in trial.api.items("/v1/tasks")]
        await Crowd(trial.api).post((f"/v1/tasks/{task}/complete", {}) for task in ids)
    await trial.check_states(completed=trial.size)


async def camunda_tasks(trial: Trial) -> None:
    await start_waiting(trial, "user-tasks")
    crowd = Crowd(trial.api)
    async with trial.clock(trial.size, "tasks"):
        while page := await trial.api.get(PAGE_OF_CAMUNDA):
            await crowd.post((f"/engine-rest/task/{task['id']}/complete", {}) for task in page)
    await trial.check_states(completed=trial.size)


async def rollback(trial: Trial) -> None:
    """Instances go through `size` user tasks side by side. Then one after the other goes back."""
    steps = trial.size

    async def move(instance: str, verb: str, body: dict[str, int], task: int) -> None:
        moved = await trial.api.post(f"/v1/instances/{instance}/{verb}", body)
        expect(f"the task after {verb}", moved["active"], [f"task{task}"])

    async def walk(instance: str) -> None:
        for task in range(1, steps + 1):
            await move(instance, "next", {}, task)

    await trial.api.deploy(models.chain(models.USER_TASK, steps + 1))
    ids = await trial.api.start(batches(starts(models.KEY, 5)))
    async with trial.clock(len(ids) * steps, "tasks", "forward"):
        await asyncio.gather(*map(walk, ids))
    for part, back, task in (("one step back", 1, steps - 1), ("back to the first", steps - 1, 0)):
        async with trial.clock(len(ids), "rollbacks", part):
            for instance in ids:
                await move(instance, "rollback", {"steps": back}, task)
