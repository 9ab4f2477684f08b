"""The binary and the servers that all workloads and peers of a run share."""

import asyncio
import os
import secrets
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg
import pika
import psutil

from .programs import announcement, output, running


@dataclass
class Rig:
    weir: Path
    database_url: str
    amqp_url: str
    corpus: Path | None

    async def sql(self, statement: str) -> object:
        connection = await asyncpg.connect(self.database_url)
        try:
            return await connection.fetchval(statement)
        finally:
            await connection.close()

    @asynccontextmanager
    async def database(self) -> AsyncIterator[str]:
        """The URL of an empty database."""
        name = f"weir_scratch_{secrets.token_hex(8)}"
        await self.sql(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(self.database_url)._replace(path=name).geturl()
        finally:
            await self.sql(f"DROP DATABASE {name} WITH (FORCE)")

    def broker(self) -> pika.BlockingConnection:
        return pika.BlockingConnection(pika.URLParameters(self.amqp_url))

    def rabbitmq_version(self) -> str:
        with self.broker() as connection:
            # Only the connection underneath has the server's properties.
            return str(vars(connection)["_impl"].server_properties["version"])

    async def describe(self) -> str:
        weir = (await output(self.weir, "--version")).strip().capitalize()
        postgres = await self.sql("SELECT split_part(current_setting('server_version'), ' ', 1)")
        fsync = await self.sql("SHOW fsync")
        rabbitmq = await asyncio.to_thread(self.rabbitmq_version)
        facts = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
        processor = next((value.strip() for name, _, value in facts if name.strip() == "model name"), "unnamed")
        return (
            f"{weir}, Postgres {postgres} with fsync {fsync}, RabbitMQ {rabbitmq}; "
            f"{len(os.sched_getaffinity(0))} cores ({processor}) and {psutil.virtual_memory().total / 2**30:.0f} GiB."
        )


@asynccontextmanager
async def open_rig(
    weir: Path, database_url: str | None, amqp_url: str | None, corpus: Path | None
) -> AsyncIterator[Rig]:
    """`weir up` provides each server that is not given."""
    async with AsyncExitStack() as stack:
        if not (database_url and amqp_url):
            # Many systems keep /tmp in memory, where fsync costs nothing.
            folder = tempfile.TemporaryDirectory(prefix="weir-bench-", dir=os.environ.get("TMPDIR", "/var/tmp"))
            data = Path(stack.enter_context(folder))
            flags = ["--workers=0", "--listen=127.0.0.1:0", "--log=error", f"--data={data}"]
            up = running(weir, "up", *flags, WEIR_AMQP_URL=amqp_url or "")
            await announcement(await stack.enter_async_context(up), "is ready")
            database_url = database_url or f"postgres://{private_server(data, 'postgres')}/weir"
            amqp_url = amqp_url or f"amqp://{private_server(data, 'rabbitmq')}/%2f"
        yield Rig(weir, database_url, amqp_url, corpus)


def private_server(data: Path, server: str) -> str:
    password, port = ((data / f"{server}-{fact}").read_text().strip() for fact in ("password", "port"))
    return f"weir:{password}@127.0.0.1:{port}"
