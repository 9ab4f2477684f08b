"""The chain, from `weir bench throughput`, whose load generator costs the least."""

import json
from operator import attrgetter

from ..programs import output
from ..results import Figure
from ..rig import Rig
from .flows import TASKS

NAME = "chain"
INSTANCES = 30_000
ROUNDS = 3
# For each number of clients that start instances singly, the name of its figure.
SINGLE = {200: "single, 200 clients", 1000: "single, 1,000 clients"}


async def measure(rig: Rig) -> list[Figure]:
    """Each figure is the median of the rounds, since one stall decides a round's p99."""
    rounds = [await one_round(rig) for _ in range(ROUNDS)]
    return [sorted(same, key=attrgetter("value"))[ROUNDS // 2] for same in zip(*rounds, strict=True)]


async def one_round(rig: Rig) -> list[Figure]:
    return await run(rig, "batch,single,alone,paced", clients=200) + await run(rig, "single", clients=1000)


async def run(rig: Rig, modes: str, clients: int) -> list[Figure]:
    flags = ["--json", f"--instances={INSTANCES}", f"--mode={modes}", f"--clients={clients}"]
    servers = {"WEIR_DATABASE_URL": rig.database_url, "WEIR_AMQP_URL": rig.amqp_url}
    report = json.loads(await output(rig.weir, "bench", "throughput", *flags, **servers))
    peak_mb = {peak["process"]: peak["mebibytes"] * 2**20 / 1e6 for peak in report["peakMemory"]}
    values = []
    for phase in report["phases"]:
        mode = SINGLE[clients] if phase["mode"] == "single" else phase["mode"]
        latency = phase["latencyMs"]
        values.append((mode, phase["activitiesPerSecond"], "tasks/s"))
        values.extend((f"{mode}, {rank}", latency[rank], "ms") for rank in ("p50", "p99"))
        if mode == "alone":
            values.append(("alone, each step", latency["mean"] / TASKS, "ms"))
    return [Figure(NAME, INSTANCES, part, value, unit, peak_mb=peak_mb) for part, value, unit in values]
