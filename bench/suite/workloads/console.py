"""The console in Chromium."""

import json
import os
import shutil
import statistics
from pathlib import Path

from .. import REPOSITORY
from ..programs import output
from ..trial import Trial, expect

CONSOLE = REPOSITORY / "console"


async def pages(trial: Trial) -> None:
    """Needs the instances that `stored` leaves."""
    async with trial.api.session.get("/console/") as page:
        expect("the binary has a console", page.ok, True)
    if not (CONSOLE / "node_modules/playwright-core").exists():
        await output("npm", "ci", "--ignore-scripts", f"--prefix={CONSOLE}")
    chromium = os.environ.get("CHROMIUM", "chromium")
    [task] = (await trial.api.get("/v1/tasks?limit=1"))["items"]
    shown = {
        "Processes": ("processes", "tbody tr"),
        "A process": ("processes/user-tasks", "main:has(.djs-element):has(.columns > :first-child tbody tr)"),
        "Instances": ("instances", "tbody tr"),
        "An instance": (f"instances/{task['instanceId']}", ".djs-element"),
        "Inbox": ("inbox", ".task-list li"),
        "Cluster": ("cluster", "tbody tr"),
    }
    printed = await output(
        "node",
        Path(__file__).with_name("console.mjs"),
        json.dumps(shown),
        CHROMIUM=shutil.which(chromium) or chromium,
        WEIR_URL=trial.api.url,
        WEIR_TOKEN=trial.api.token,
    )
    for name, times in json.loads(printed).items():
        trial.note(name, statistics.median(times), "ms")
