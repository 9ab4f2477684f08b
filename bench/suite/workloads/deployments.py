"""Deploying large models."""

import json
import subprocess
from pathlib import Path

from .. import models
from ..api import batches
from ..trial import Trial, expect


async def deploy_all(trial: Trial, files: list[bytes]) -> None:
    async with trial.clock(len(files), "files"):
        for file in files:
            expect("a deployment has definitions", bool((await trial.api.deploy(file))["definitions"]), True)


def generated(tasks: int, count: int) -> list[bytes]:
    """They differ, since deploying the same file again changes nothing."""
    shapes = (models.chain, models.fork)
    return [shapes[number % 2](models.service_task(f"type{number}"), tasks) for number in range(count)]


async def growing(trial: Trial) -> None:
    await deploy_all(trial, generated(trial.size, 10))


async def many_processes(trial: Trial) -> None:
    """Deploys one file of `size` processes, and runs each of them once, on a worker too."""
    keys = [f"process{number}" for number in range(trial.size)]
    file = models.many_processes(keys, models.service_task("noop"))
    async with trial.clock(trial.size, "processes"):
        await trial.api.deploy(file)
        await trial.api.start(batches({"key": key} for key in keys))
        await trial.all_ended()
    await trial.check_states(completed=trial.size)


async def largest(trial: Trial) -> None:
    rig = trial.cluster.rig
    files = largest_valid(rig.weir, rig.corpus, trial.size) if rig.corpus else generated(1000, trial.size)
    await deploy_all(trial, files)
    trial.note("the largest", max(map(len, files)) / 1e3, "KB")


def largest_valid(weir: Path, corpus: Path, count: int) -> list[bytes]:
    files = [*corpus.rglob("*.bpmn"), *corpus.rglob("*.bpmn20.xml")]
    # Its status is 1 if any file has a fault.
    checked = subprocess.run([weir, "check", "--json", *files], capture_output=True, check=False)
    verdicts = json.loads(checked.stdout)["items"]
    valid = {Path(verdict["file"]).read_bytes() for verdict in verdicts if verdict["ok"] and verdict["processes"]}
    return sorted(valid, key=len)[-count:]
