"""camunda-external-task-client-js, and the examples of the manual."""
import os
import subprocess
import sys
import unittest

from cluster import EXAMPLES, PAYMENT, Tenant, until


class Programs(unittest.TestCase):
    def setUp(self):
        self.tenant = Tenant(self._testMethodName)
        self.tenant.deploy(PAYMENT)

    def acting_as(self, role):
        return {"cwd": os.environ["TOOLS"], "env": {**os.environ, "WEIR_TOKEN": self.tenant.token(role)}}

    def test_javascript_client(self):
        subprocess.run(["node", "client.test.mjs"], check=True, timeout=120, **self.acting_as("operator"))

    def test_the_queue_starts_payments_and_the_worker_ends_them(self):
        worker = subprocess.Popen(["node", "worker.mjs"], stdout=subprocess.DEVNULL, **self.acting_as("worker"))
        self.addCleanup(worker.wait)
        self.addCleanup(worker.kill)
        queue = self.tenant.call("GET", "/start-queue")["queue"]
        for order, amount in [("small", "20"), ("small", "20"), ("large", "5000")]:
            producer = [sys.executable, EXAMPLES / "start-queue/produce.py", queue, order, amount]
            subprocess.run(producer, check=True, **self.acting_as("producer"))
        until(lambda: self.tenant.call("GET", "/instances?businessKey=large")["items"])
        small, large = (self.tenant.settled(it["id"]) for it in self.tenant.call("GET", "/instances")["items"])
        self.assertIn("chargedAt", small["variables"])
        self.assertEqual(large["variables"]["reason"], "over the card's limit")
