"""The ways to start an instance. Each instance stops at a user task, so that only its start is timed."""

import asyncio
import json

import pika

from ..api import batches
from ..crowd import Crowd
from ..programs import output
from ..trial import Trial, expect
from .flows import starts

KEY = "user-tasks"


async def singly(path: str, body: dict[str, str], trial: Trial) -> None:
    async with trial.clock(trial.size, "starts"):
        await Crowd(trial.api).post([(path, body)] * trial.size)
    await trial.check_states(active=trial.size)


async def in_batches(trial: Trial) -> None:
    bodies = batches(starts(KEY, trial.size))
    async with trial.clock(trial.size, "starts"):
        await trial.api.start(bodies)
    await trial.check_states(active=trial.size)


async def from_queue(trial: Trial) -> None:
    queue = (await trial.api.get("/v1/start-queue"))["queue"]

    def publish() -> None:
        headers = {"authorization": f"Bearer {trial.api.token}"}
        with trial.cluster.rig.broker() as connection:
            channel = connection.channel()
            for number in range(trial.size):
                properties = pika.BasicProperties(message_id=str(number), headers=headers, delivery_mode=2)
                channel.basic_publish("", queue, json.dumps({"key": KEY}), properties)

    async with trial.clock(trial.size, "starts"):
        await asyncio.to_thread(publish)
        while await trial.cluster.connection.fetchval("SELECT count(*) FROM tasks") < trial.size:
            await asyncio.sleep(0.02)
    await trial.check_states(active=trial.size)


async def command_line(trial: Trial) -> None:
    """One process for each command, one after the other."""

    async def weir(*words: str) -> str:
        return await output(trial.cluster.rig.weir, *words, WEIR_URL=trial.api.url, WEIR_TOKEN=trial.api.token)

    async with trial.clock(trial.size, "commands", "start"):
        ids = [json.loads(await weir("start", KEY, "--json"))["id"] for _ in range(trial.size)]
    async with trial.clock(trial.size, "commands", "tasks"):
        for _ in ids:
            expect("listed tasks", (await weir("tasks")).count("Review"), trial.size)
    for command in ("show", "next"):
        async with trial.clock(trial.size, "commands", command):
            for instance in ids:
                await weir(command, instance)
    await trial.check_states(completed=trial.size)
