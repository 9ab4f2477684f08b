"""Instances that run from their start to their end with no help."""

import base64
import os

from .. import models
from ..api import Json
from ..trial import Trial, expect

# Of the models `chain` and `fork-join`.
TASKS = 10


def starts(key: str, instances: int, **variables: object) -> list[Json]:
    return [{"key": key, "variables": variables}] * instances


async def chains(trial: Trial) -> None:
    await trial.run(starts("chain", trial.size), TASKS)


async def chains_with_inputs(trial: Trial) -> None:
    """A worker completes a no-op job unread. For these it reads the inputs and calls a handler."""
    await trial.api.deploy(models.chain(models.service_task("sleep"), TASKS))
    await trial.run(starts(models.KEY, trial.size, ms=0), TASKS)


async def long_chains(trial: Trial) -> None:
    await trial.api.deploy(models.chain(models.service_task("noop"), trial.size))
    await trial.run(starts(models.KEY, 50), trial.size)


async def forks(trial: Trial) -> None:
    await trial.run(starts("fork-join", trial.size), TASKS)


async def wide_forks(trial: Trial) -> None:
    await trial.api.deploy(models.fork(models.service_task("noop"), trial.size))
    await trial.run(starts(models.KEY, 20), trial.size)


async def loops(trial: Trial) -> None:
    await trial.run(starts("multi-instance", trial.size, count=100), 100)


async def long_loop(trial: Trial) -> None:
    await trial.run(starts("multi-instance", 1, count=trial.size), trial.size)


async def loop_over_items(task: str, trial: Trial, sequential: bool) -> None:
    await trial.api.deploy(models.chain(models.over_items(task, sequential), 1))
    await trial.run(starts(models.KEY, 1, ms=0, items=[f"item-{number}" for number in range(trial.size)]), trial.size)


async def calls(trial: Trial) -> None:
    await trial.run(starts("calls", trial.size, depth=3), 1, depth=4)


async def deep_calls(trial: Trial) -> None:
    await trial.run(starts("calls", 100, depth=trial.size - 1), 1, depth=trial.size)


async def carry_text(trial: Trial, key: str, instances: int, characters: int) -> None:
    texts = [base64.b64encode(os.urandom(characters * 3 // 4)).decode() for _ in range(instances)]
    given = [{"key": key, "businessKey": str(place), "variables": {"text": text}} for place, text in enumerate(texts)]
    ids = await trial.run(given, TASKS)
    last = await trial.api.get(f"/v1/instances/{ids[-1]}")
    expect("the variable", last["variables"]["text"], texts[int(last["businessKey"])])


async def variables(characters: int, trial: Trial) -> None:
    await carry_text(trial, "chain", trial.size, characters)


async def growing_variables(trial: Trial) -> None:
    await carry_text(trial, "chain", 100, trial.size)
