"""How late one tenant's timers and calls are while others keep the dispatcher busy."""

import asyncio
import time
from collections.abc import Awaitable

import asyncpg

from .. import models
from ..api import Api, batches
from ..trial import Trial, expect
from .flows import starts

PAUSE_SECONDS = 0.05
TIMER = f"""<intermediateCatchEvent id="{{id}}"><timerEventDefinition>
    <timeDuration>PT{PAUSE_SECONDS}S</timeDuration></timerEventDefinition></intermediateCatchEvent>"""
CALL = '<callActivity id="{id}" calledElement="empty"/>'
SIGNAL = """<intermediateCatchEvent id="{id}"><signalEventDefinition signalRef="go"/></intermediateCatchEvent>"""
SPINNERS = 100
SPIN_SECONDS = 5
# As many as a dispatcher has connections for searches.
SEARCHES = 8
SEARCH_SECONDS = 3


def named(key: str, model: bytes) -> bytes:
    return model.replace(f'<process id="{models.KEY}"'.encode(), f'<process id="{key}"'.encode())


async def client_of(trial: Trial, tenant: str) -> Api:
    issued = await trial.api.post("/v1/tokens", {"tenant": tenant, "user": "bench", "role": "admin"})
    api = Api(trial.api.url, issued["token"])
    await trial.cluster.stack.enter_async_context(api.session)
    return api


async def time_beside(trial: Trial, quiet: Api, part: str, load: Awaitable[None]) -> None:
    """Records the longest that a timer and a call took, from the request to its answer, while the load ran."""
    busy = asyncio.ensure_future(load)

    async def longest_delay(key: str, pause: float) -> None:
        longest = 0.0
        while not busy.done():
            began = time.monotonic()
            instance = await quiet.post("/v1/instances?wait=60s", {"key": key})
            longest = max(longest, time.monotonic() - began - pause)
            expect("the quiet tenant's instance", instance["state"], "completed")
            await asyncio.sleep(0.02)
        trial.note(f"{key} behind {part}", longest * 1000, "ms")

    await asyncio.gather(longest_delay("timer", PAUSE_SECONDS), longest_delay("call", 0), busy)


async def until_none(trial: Trial, query: str) -> None:
    while await trial.cluster.connection.fetchval(query) is not None:
        await asyncio.sleep(0.1)


async def due_timers(trial: Trial) -> None:
    await trial.cluster.connection.execute("UPDATE timers SET due_at = now() WHERE due_at > '2900-01-01'")
    await until_none(trial, "SELECT 1 FROM instances WHERE state = 'active' AND key = 'timers' LIMIT 1")


async def signal(trial: Trial) -> None:
    await trial.api.post("/v1/signals", {"name": "go"})
    await until_none(trial, "SELECT 1 FROM subscriptions LIMIT 1")


async def thrown_signal(trial: Trial) -> None:
    await trial.api.start(batches(starts("throwing", 1)))
    await until_none(trial, "SELECT 1 FROM subscriptions LIMIT 1")


async def spinning(trial: Trial) -> None:
    ids = await trial.api.start(batches(starts("spinning", SPINNERS)))
    await asyncio.sleep(SPIN_SECONDS)
    await asyncio.gather(*(trial.api.post(f"/v1/instances/{instance}/finish", {}) for instance in ids))


async def slow_searches(trial: Trial) -> None:
    """A lock makes them slow, and a held message has to look for its receiver meanwhile."""
    connection = trial.cluster.connection
    await trial.api.post("/v1/messages", {"name": "early", "businessKey": "nobody"})
    [instance] = await trial.api.start(batches(starts("user-tasks", 1)))
    async with connection.transaction():
        # Nothing else in this workload reads or writes that table.
        await connection.execute("LOCK TABLE comments")
        searches = asyncio.gather(*(trial.api.get(f"/v1/instances/{instance}/comments") for _ in range(SEARCHES)))
        await asyncio.sleep(0.2)
        other = await asyncpg.connect(trial.cluster.database_url)
        await other.execute("INSERT INTO unmatched (message_id) SELECT id FROM held_messages")
        await other.close()
        await asyncio.sleep(SEARCH_SECONDS)
    await searches


async def turns(trial: Trial) -> None:
    quiet = await client_of(trial, "quiet")
    for key, task, length in (("empty", "", 0), ("timer", TIMER, 1), ("call", CALL, 1)):
        await quiet.deploy(named(key, models.chain(task, length)))
    for key, event in (("signalled", SIGNAL), ("throwing", SIGNAL.replace("Catch", "Throw"))):
        model = named(key, models.chain(event, 1))
        await trial.api.deploy(model.replace(b"<process", b'<signal id="go" name="go"/><process'))
    circle = models.process(['<task id="spin"/>'], [("start", "spin"), ("spin", "spin")])
    await trial.api.deploy(named("spinning", circle))

    await trial.api.start(batches(starts("timers", trial.size, due="2999-01-01T00:00:00Z")))
    await time_beside(trial, quiet, "due timers", due_timers(trial))
    await trial.api.start(batches(starts("signalled", trial.size)))
    await time_beside(trial, quiet, "a signal", signal(trial))
    await trial.api.start(batches(starts("signalled", trial.size)))
    await time_beside(trial, quiet, "a thrown signal", thrown_signal(trial))
    await time_beside(trial, quiet, "slow searches", slow_searches(trial))
    await time_beside(trial, quiet, f"{SPINNERS} instances that spin", spinning(trial))
