"""Many clients that each make one call after another. In libcurl a call costs a fifth of what it does in aiohttp."""

import asyncio
from collections.abc import Iterable, Iterator
from itertools import islice

import orjson
import pycurl

from .api import Api, Json

Post = tuple[str, Json]


class Crowd:
    def __init__(self, api: Api, clients: int = 200) -> None:
        self.url = api.url
        self.multi = pycurl.CurlMulti()
        self.multi.setopt(pycurl.M_MAXCONNECTS, clients)
        self.clients = [pycurl.Curl() for _ in range(clients)]
        for client in self.clients:
            client.setopt(pycurl.HTTPHEADER, [f"Authorization: Bearer {api.token}", "Content-Type: application/json"])
            client.setopt(pycurl.FAILONERROR, True)
            # Reads each answer and drops it.
            client.setopt(pycurl.WRITEFUNCTION, len)

    async def post(self, posts: Iterable[Post]) -> None:
        """Fails unless every call succeeds."""
        await asyncio.to_thread(self.drive, iter(posts))

    def drive(self, posts: Iterator[Post]) -> None:
        free = list(self.clients)
        while True:
            for path, body in islice(posts, len(free)):
                client = free.pop()
                client.setopt(pycurl.URL, self.url + path)
                client.setopt(pycurl.POSTFIELDS, orjson.dumps(body))
                self.multi.add_handle(client)
            if len(free) == len(self.clients):
                return
            self.multi.perform()
            _, answered, failed = self.multi.info_read()
            if failed:
                client, _, reason = failed[0]
                raise RuntimeError(f"POST {client.getinfo(pycurl.EFFECTIVE_URL)}: {reason}")
            for client in answered:
                self.multi.remove_handle(client)
            free.extend(answered)
            if not answered:
                self.multi.select(1)
