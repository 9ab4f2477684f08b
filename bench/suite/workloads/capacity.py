"""Much data, many workers, and no work at all."""

import asyncio
import statistics

from .. import models
from ..api import Json, batches
from ..cluster import cpu_time
from ..trial import Trial
from .flows import TASKS, carry_text, starts

IDLE_SECONDS = 10


async def backlog(trial: Trial) -> None:
    """The jobs pile up before any worker runs."""
    instances = trial.size // TASKS
    bodies = batches(starts("fork-join", instances))
    async with trial.clock(trial.size, "jobs", "piling up"):
        ids = await trial.api.start(bodies)
    async with trial.clock(trial.size, "jobs", "working off"):
        await trial.cluster.add_workers(2)
        await trial.all_ended()
    await trial.check_states(completed=instances)
    await trial.check_tasks(ids, TASKS)


async def stored(trial: Trial) -> None:
    """Chains before and after `size` instances begin to wait: for a message, a person or a timer, in turn."""

    def waiting(number: int) -> Json:
        key = ("messages", "user-tasks", "timers")[number % 3]
        return {"key": key, "businessKey": f"order-{number}", "variables": {"due": "2999-01-01T00:00:00Z"}}

    async def time_chains(part: str) -> None:
        # Autovacuum would do this during the rounds, though it is the cost of filling.
        await trial.cluster.connection.execute("VACUUM ANALYZE")
        rounds = Trial(trial.cluster, trial.workload, trial.size)
        for _ in range(4):
            await rounds.run(starts("chain", min(trial.size, 10_000)), TASKS)
        _warm_up, *counted = rounds.figures
        trial.note(part, statistics.median(figure.value for figure in counted), "tasks/s")

    await time_chains("chains before")
    bodies = batches(map(waiting, range(trial.size)))
    await trial.begin_round()
    async with trial.clock(trial.size, "starts", "filling"):
        await trial.api.start(bodies)
    await trial.check_states(active=trial.size)
    await time_chains("chains after")


async def workers(trial: Trial) -> None:
    """No-op jobs are bound by the machine's cores, and sleeping ones by the workers' slots."""
    await trial.cluster.add_workers(trial.size)
    await trial.run(starts("chain", 5000), TASKS, "no-op jobs")
    await trial.api.deploy(models.chain(models.service_task("sleep"), 2))
    await trial.run(starts(models.KEY, 320 * trial.size, ms=100), 2, "jobs of 100 ms")


async def idle(trial: Trial) -> None:
    await note_idling(trial, "new", settle_seconds=2)
    load = Trial(trial.cluster, trial.workload, trial.size)
    await load.run(starts("chain", trial.size), TASKS)
    await carry_text(load, "chain", 50, 1_000_000)
    await note_idling(trial, "after a load", settle_seconds=12)


async def note_idling(trial: Trial, moment: str, settle_seconds: int) -> None:
    processes = {"dispatcher": trial.cluster.processes["dispatcher"], "worker": trial.cluster.processes["worker-1"]}
    await asyncio.sleep(settle_seconds)
    before = {role: cpu_time(process) for role, process in processes.items()}
    await asyncio.sleep(IDLE_SECONDS)
    for role, process in processes.items():
        trial.note(f"{role}, {moment}: memory", process.memory_info().rss / 1e6, "MB")
        trial.note(f"{role}, {moment}: CPU", 100 * (cpu_time(process) - before[role]) / IDLE_SECONDS, "% of a core")
