"""The chain, from `weir bench throughput`, whose load generator costs the least."""

import json

from ..programs import output
from ..results import Figure
from ..rig import Rig
from .flows import TASKS

NAME = "chain"
INSTANCES = 30_000


async def measure(rig: Rig) -> list[Figure]:
    command = ["bench", "throughput", "--json", f"--instances={INSTANCES}"]
    report = json.loads(
        await output(rig.weir, *command, WEIR_DATABASE_URL=rig.database_url, WEIR_AMQP_URL=rig.amqp_url)
    )
    peak_mb = {peak["process"]: peak["mebibytes"] * 2**20 / 1e6 for peak in report["peakMemory"]}
    values = []
    for phase in report["phases"]:
        mode, latency = phase["mode"], phase["latencyMs"]
        values.append((mode, phase["activitiesPerSecond"], "tasks/s"))
        values.extend((f"{mode}, {rank}", latency[rank], "ms") for rank in ("p50", "p99"))
        if mode == "alone":
            values.append(("alone, each step", latency["mean"] / TASKS, "ms"))
    return [Figure(NAME, INSTANCES, part, value, unit, peak_mb=peak_mb) for part, value, unit in values]
