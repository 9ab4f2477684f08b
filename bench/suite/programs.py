"""Child processes."""

import asyncio
import os
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from signal import SIGTERM, Signals


@asynccontextmanager
async def running(*command: str | Path, stop: Signals = SIGTERM, **variables: str) -> AsyncIterator[Process]:
    """The caller's own WEIR_* settings are left out, since they would change what is timed."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("WEIR_")}
    process = await asyncio.create_subprocess_exec(*command, stdin=DEVNULL, stdout=PIPE, env=inherited | variables)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.send_signal(stop)
        await process.wait()


async def lines(process: Process) -> AsyncIterator[str]:
    assert process.stdout
    async for line in process.stdout:
        yield line.decode().strip()


async def announcement(process: Process, text: str) -> str:
    """Waits for a line that holds the text, and returns the rest of it."""
    async for line in lines(process):
        if text in line:
            return line.partition(text)[2]
    raise RuntimeError(f"a process ended with status {await process.wait()} before it printed {text!r}")


async def output(*command: str | Path, **variables: str) -> str:
    async with running(*command, stop=SIGTERM, **variables) as process:
        printed, _ = await process.communicate()
    if process.returncode:
        raise RuntimeError(f"{Path(command[0]).name} {command[1]} ended with status {process.returncode}")
    return printed.decode()
