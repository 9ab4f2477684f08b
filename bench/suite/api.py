"""A client of the dispatcher."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import Any

import aiohttp
import orjson

Json = dict[str, Any]

PAGE = 1000
BATCH_ITEMS = 500
BATCH_BYTES = 4_000_000
BATCHES_IN_FLIGHT = 4


class Api:
    def __init__(self, url: str, token: str) -> None:
        self.url, self.token = url, token
        self.session = aiohttp.ClientSession(
            url,
            headers={"Authorization": f"Bearer {token}"},
            skip_auto_headers=["Content-Type"],
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(),
        )

    async def request(self, method: str, path: str, body: bytes | None) -> Any:
        async with self.session.request(method, path, data=body) as response:
            answer = await response.read()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path} was answered with {response.status}: {answer[:300].decode()}")
        return orjson.loads(answer) if answer else None

    async def get(self, path: str) -> Any:
        return await self.request("GET", path, None)

    async def post(self, path: str, body: Json | bytes) -> Any:
        return await self.request("POST", path, body if isinstance(body, bytes) else orjson.dumps(body))

    async def deploy(self, model: bytes) -> Any:
        return await self.post("/v1/deployments", model)

    async def items(self, path: str, filters: str = "") -> AsyncIterator[Json]:
        cursor = ""
        while True:
            page = await self.get(f"{path}?limit={PAGE}{filters}{cursor}")
            for item in page["items"]:
                yield item
            if not page["next"]:
                return
            cursor = f"&cursor={page['next']}"

    async def start(self, bodies: Iterable[bytes]) -> list[str]:
        """Sends `batches`, and returns the instances' ids."""
        ids: list[str] = []
        left = iter(bodies)

        async def send() -> None:
            for body in left:
                answer = await self.post("/v1/instances/batch", body)
                ids.extend(item["id"] for item in answer["items"])

        await asyncio.gather(*(send() for _ in range(BATCHES_IN_FLIGHT)))
        return ids


def batches(starts: Iterable[Json]) -> list[bytes]:
    """The bodies of batch starts, which can be made before the clock runs."""
    groups: list[list[bytes]] = []
    size = 0
    for start in map(orjson.dumps, starts):
        size += len(start)
        if not groups or len(groups[-1]) == BATCH_ITEMS or size > BATCH_BYTES:
            groups.append([])
            size = len(start)
        groups[-1].append(start)
    return [b'{"items":[%b]}' % b",".join(group) for group in groups]
