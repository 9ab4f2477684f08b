"""Runs Weir's workloads. One that fails is recorded as such, and the rest go on."""

import asyncio
import sys
from collections.abc import Awaitable
from contextlib import AsyncExitStack

from . import models
from .catalog import ALL, Workload
from .cluster import Cluster, open_cluster
from .results import Figure, Results, run_name
from .rig import Rig
from .trial import Trial
from .workloads import flows, throughput

TIMEOUT_SECONDS = 400
WARM_UP_INSTANCES = 200


async def run(rig: Rig, names: list[str], results: Results) -> None:
    if throughput.NAME in names:
        await attempt(throughput.NAME, throughput.INSTANCES, throughput.measure(rig), results)
    for workload in ALL:
        for size in workload.sizes if workload.name in names else ():
            await run_size(rig, workload, size, results)


async def run_size(rig: Rig, workload: Workload, size: int, results: Results) -> None:
    cluster = None

    async def on_new_cluster() -> list[Figure]:
        nonlocal cluster
        cluster = await stack.enter_async_context(open_cluster(rig))
        await prepare(cluster, workload.workers)
        return await measure(cluster, workload, size)

    async with AsyncExitStack() as stack:
        await attempt(workload.name, size, on_new_cluster(), results)
        if workload.then and cluster:
            await attempt(workload.then.name, size, measure(cluster, workload.then, size), results)


async def prepare(cluster: Cluster, workers: int) -> None:
    await cluster.add_workers(workers)
    for model in models.shared():
        await cluster.api.deploy(model)
    if workers:
        await flows.chains(Trial(cluster, "warm-up", WARM_UP_INSTANCES))
    cluster.base_mb = cluster.peak_mb()


async def measure(cluster: Cluster, workload: Workload, size: int) -> list[Figure]:
    trial = Trial(cluster, workload.name, size)
    await trial.begin_round()
    await workload.run(trial)
    for figure in trial.figures:
        figure.peak_mb = cluster.peak_mb()
        figure.added_mb = sum(figure.peak_mb.values()) - sum(cluster.base_mb.values())
    return trial.figures


async def attempt(workload: str, size: int, measuring: Awaitable[list[Figure]], results: Results) -> None:
    figures, failure = [], None
    try:
        figures = await asyncio.wait_for(measuring, TIMEOUT_SECONDS)
    except Exception as error:
        failure = cause(error)
    results.record(workload, size, figures, failure)
    summary = failure or "; ".join(f"{figure.part} {figure.value:,.1f} {figure.unit}".strip() for figure in figures)
    print(f"{run_name(workload, size)}: {summary}", file=sys.stderr)


def cause(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return cause(error.exceptions[0])
    return "timed out" if isinstance(error, TimeoutError) else str(error) or repr(error)
