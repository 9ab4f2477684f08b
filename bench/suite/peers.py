"""Runs the other engines, through bench/peers/run."""

import asyncio
import json
import subprocess
import sys

from . import REPOSITORY
from .catalog import BESIDE, COMPARED
from .programs import lines, running
from .results import PeerFigure, Results
from .rig import Rig
from .runner import cause
from .trial import expect

PROGRAM = REPOSITORY / "bench/peers/run"
TIMEOUT_SECONDS = 1800


def names() -> list[str]:
    return subprocess.run([PROGRAM, "--list"], stdout=subprocess.PIPE, text=True, check=True).stdout.split()


def install() -> None:
    # A peer that is missing afterwards fails in its own run.
    subprocess.run([PROGRAM, "--install"], stdout=sys.stderr, check=False)


async def run(rig: Rig, peer: str, workloads: list[str], results: Results) -> None:
    """With none of the compared workloads named, the peer runs all that it has."""
    beside = {BESIDE.get(workload) for workload in workloads}
    chosen = [name for name, (workload, _, _) in COMPARED.items() if workload in workloads or name in beside]
    results.forget_peer(peer, chosen or list(COMPARED))
    failure = None
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            rig.database() as url,
            running(PROGRAM, peer, *chosen, DATABASE_URL=url) as process,
        ):
            async for line in lines(process):
                print(line, file=sys.stderr)
                results.record_peer(PeerFigure(**json.loads(line)))
            expect("exit status", await process.wait(), 0)
    except Exception as error:
        failure = cause(error)
    results.conclude(peer, failure)
