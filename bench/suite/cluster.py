"""A dispatcher and its workers, as processes on a database of their own."""

import asyncio
import secrets
import shlex
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from signal import SIGKILL
from urllib.parse import urlsplit

import asyncpg
import psutil

from .api import Api
from .programs import announcement, running
from .rig import Rig
from .service import Service

STREAM_HANDLER = Path(__file__).parent / "workloads" / "stream.mjs"
NODE_URL_HANDLER = STREAM_HANDLER.with_name("url.mjs")


class Cluster:
    api: Api
    service: Service
    node_url: str
    connection: "asyncpg.Connection[asyncpg.Record]"

    def __init__(self, rig: Rig, database_url: str, stack: AsyncExitStack) -> None:
        self.rig, self.database_url, self.stack = rig, database_url, stack
        self.processes: dict[str, psutil.Process] = {}
        # Each process's peak before it had any of the workload.
        self.base_mb: dict[str, float] = {}

    async def spawn(self, name: str, flags: list[str], ready: str, **variables: str) -> str:
        variables |= {"WEIR_DATABASE_URL": self.database_url, "WEIR_AMQP_URL": self.rig.amqp_url, "WEIR_LOG": "warn"}
        process = await self.stack.enter_async_context(running(self.rig.weir, *flags, stop=SIGKILL, **variables))
        self.processes[name] = psutil.Process(process.pid)
        said = await announcement(process, ready)
        self.base_mb[name] = peak_bytes(self.processes[name]) / 1e6
        return said

    async def add_workers(self, count: int) -> None:
        handlers = {"noop": "weir.noop", "sleep": "weir.sleep", "url*": self.service.url, "exec": "exec:true"}
        handlers["stream"] = f"stream:node {shlex.quote(str(STREAM_HANDLER))}"
        handlers["nodeUrl"] = self.node_url
        flags = [f"--handler={job_type}={handler}" for job_type, handler in handlers.items()]
        flags.append("--handler-omit=urlWithoutItems=items")
        names = [f"worker-{len(self.processes) + number}" for number in range(count)]
        await asyncio.gather(*(self.spawn(name, ["worker", f"--name={name}", *flags], "is ready") for name in names))

    def peak_mb(self) -> dict[str, float]:
        return {name: peak_bytes(process) / 1e6 for name, process in self.processes.items()}

    def cpu_seconds(self) -> dict[str, float]:
        """Postgres's share is that of this database's sessions, if they run on this machine."""
        used = {name: cpu_time(process) for name, process in self.processes.items()}
        used |= {"postgres": 0, "generator": time.process_time()}
        database = urlsplit(self.database_url).path[1:]
        for process in psutil.process_iter(["name"]):
            with suppress(psutil.Error):
                if process.info["name"] == "postgres" and database in " ".join(process.cmdline()):
                    used["postgres"] += cpu_time(process)
        return used


def cpu_time(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system


def peak_bytes(process: psutil.Process) -> int:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


@asynccontextmanager
async def open_cluster(rig: Rig) -> AsyncIterator[Cluster]:
    """It has no workers yet."""
    async with AsyncExitStack() as stack:
        cluster = Cluster(rig, await stack.enter_async_context(rig.database()), stack)
        cluster.service = await stack.enter_async_context(Service.serving())
        node = await stack.enter_async_context(running("node", NODE_URL_HANDLER))
        cluster.node_url = await announcement(node, "listening on ")
        token = secrets.token_hex(16)
        flags = ["dispatcher", "--listen=127.0.0.1:0"]
        cluster.api = Api(await cluster.spawn("dispatcher", flags, "listening on ", WEIR_ADMIN_TOKEN=token), token)
        await stack.enter_async_context(cluster.api.session)
        # Tables that fill within seconds have no statistics, and a poll must not scan them.
        settings = {"enable_seqscan": "off", "enable_bitmapscan": "off", "jit": "off"}
        cluster.connection = await asyncpg.connect(cluster.database_url, server_settings=settings)
        stack.callback(cluster.connection.terminate)
        yield cluster
