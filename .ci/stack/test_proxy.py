"""The gateway in front of two dispatchers. LONG_POLL_SECONDS=1800 tries the longest poll."""

import os
import re
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError

from stack import fetch, running, until

LONG_POLL_SECONDS = int(os.environ.get("LONG_POLL_SECONDS", 3))


class Gateway(unittest.TestCase):
    def setUp(self):
        self.stack = running()

    def answered(self, dispatcher):
        metrics = fetch(self.stack.url(dispatcher) + "/metrics")
        return sum(map(int, re.findall(r'route="/v1/me",status="200"} (\d+)', metrics)))

    def reaches(self, dispatcher):
        before = self.answered(dispatcher)
        until(lambda: self.stack.api("/v1/me") and self.answered(dispatcher) > before)

    def test_metrics_stay_inside(self):
        for path in ["/metrics", "/metrics/targets"]:
            with self.assertRaisesRegex(HTTPError, "404"):
                self.stack.api(path)

    def test_a_long_poll_runs_its_time(self):
        poll = {"workerId": "w", "maxTasks": 1, "topics": [{"topicName": "none", "lockDuration": 1000}]}
        poll["asyncResponseTimeout"] = LONG_POLL_SECONDS * 1000
        began = time.monotonic()
        self.assertEqual(self.stack.api("/engine-rest/external-task/fetchAndLock", poll), [])
        self.assertGreaterEqual(time.monotonic() - began, LONG_POLL_SECONDS)

    def test_requests_go_on_while_either_dispatcher_restarts(self):
        self.stack.deploy("quick", 'task name="Nothing"')
        start = lambda _: self.stack.api("/v1/instances", {"key": "quick"})["state"]
        for name in ["dispatcher-1", "dispatcher-2"]:
            self.reaches(name)
            grace = int(self.stack.services[name]["stop_grace_period"].removesuffix("s"))
            self.stack.processes[name].terminate()
            self.assertEqual(self.stack.processes[name].wait(grace), 0)
            with ThreadPoolExecutor(4) as clients:
                self.assertEqual(set(clients.map(start, range(40))), {"completed"})
            self.stack.start_weir(name, name)
            self.reaches(name)
