"""The web service behind the URL handler."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Self

from aiohttp import web


class Service:
    """Reads each job whole, and completes it."""

    def __init__(self) -> None:
        self.url = ""
        self.jobs: set[str] = set()
        self.bytes_read = 0

    async def handle(self, request: web.BaseRequest) -> web.Response:
        async for chunk in request.content.iter_any():
            self.bytes_read += len(chunk)
        self.jobs.add(request.headers["Idempotency-Key"])
        return web.Response(body=b"{}")

    @classmethod
    @asynccontextmanager
    async def serving(cls) -> AsyncIterator[Self]:
        service = cls()
        runner = web.ServerRunner(web.Server(service.handle, access_log=None), shutdown_timeout=1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        service.url = f"http://127.0.0.1:{runner.addresses[0][1]}/"
        try:
            yield service
        finally:
            await runner.cleanup()
