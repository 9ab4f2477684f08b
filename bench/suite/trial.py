"""One workload at one size: its clock, and the checks of its result."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime

from .api import Json, batches
from .cluster import Cluster
from .results import Figure

POLL = """
    SELECT (SELECT id FROM instances WHERE state = 'active' AND started_at >= $1 ORDER BY started_at DESC LIMIT 1),
           (SELECT message FROM incidents LIMIT 1)"""


def expect(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise RuntimeError(f"{what}: expected {expected!r:.200}, found {found!r:.200}")


class Trial:
    since: datetime

    def __init__(self, cluster: Cluster, workload: str, size: int) -> None:
        self.cluster, self.api, self.workload, self.size = cluster, cluster.api, workload, size
        self.figures: list[Figure] = []

    async def begin_round(self) -> None:
        """Only the instances that start from now on are waited for and counted."""
        self.since = await self.cluster.connection.fetchval("SELECT clock_timestamp()")

    def note(self, part: str, value: float, unit: str) -> Figure:
        self.figures.append(Figure(self.workload, self.size, part, value, unit))
        return self.figures[-1]

    @asynccontextmanager
    async def clock(self, count: int, things: str, part: str = "", begins: float = 0) -> AsyncIterator[None]:
        """Records the rate at which the block does `count` things, from now or from the Unix time `begins`."""
        cpu_before = self.cluster.cpu_seconds()
        began = begins or time.time()
        yield
        seconds = time.time() - began
        figure = self.note(part, count / seconds, f"{things}/s")
        figure.seconds = seconds
        figure.cpu_seconds = {name: used - cpu_before.get(name, 0) for name, used in self.cluster.cpu_seconds().items()}

    async def all_ended(self) -> None:
        began = time.monotonic()
        while True:
            [(active, incident)] = await self.cluster.connection.fetch(POLL, self.since)
            expect("incident", incident, None)
            if active is None:
                return
            # Seldom enough to cost next to nothing, and late by at most a hundredth of a long wait.
            await asyncio.sleep(max(0.003, (time.monotonic() - began) / 100))

    async def check_states(self, **expected: int) -> None:
        tally = "SELECT state, count(*) FROM instances WHERE started_at >= $1 GROUP BY state"
        rows = await self.cluster.connection.fetch(tally, self.since)
        expect("instances", {row["state"]: row["count"] for row in rows}, expected)

    async def check_tasks(self, ids: list[str], expected: int) -> None:
        """The first and the last instance have each had that many tasks completed by a worker."""
        for instance in {ids[0], ids[-1]}:
            visits = self.api.items(f"/v1/instances/{instance}/history")
            states = [visit["state"] async for visit in visits if visit["node"]]
            expect("completed tasks", (states.count("completed"), len(states)), (expected, expected))

    async def run(self, starts: list[Json], tasks: int, part: str = "", depth: int = 1) -> list[str]:
        """Times the starts to the last end. Each leads to `depth` instances of `tasks` tasks."""
        bodies = batches(starts)
        await self.begin_round()
        async with self.clock(len(starts) * depth * tasks, "tasks", part):
            ids = await self.api.start(bodies)
            await self.all_ended()
        await self.check_states(completed=len(starts) * depth)
        await self.check_tasks(ids, tasks)
        return ids
