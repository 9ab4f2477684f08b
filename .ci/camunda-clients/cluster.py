"""The cluster under test, seen through /v1."""
import os
import time
from pathlib import Path

import requests

URL, ADMIN = os.environ["WEIR_URL"], os.environ["WEIR_TOKEN"]
ENGINE = f"{URL}/engine-rest"
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PAYMENT = EXAMPLES / "external-worker/payment.bpmn"


class Tenant:
    """Each test has one of its own."""

    def __init__(self, name):
        self.name, self.admin = name, ADMIN
        self.admin = self.token("admin")

    def token(self, role):
        return self.call("POST", "/tokens", json={"tenant": self.name, "user": role, "role": role})["token"]

    def call(self, method, path, **request):
        reply = requests.request(method, f"{URL}/v1{path}", headers={"Authorization": f"Bearer {self.admin}"}, **request)
        assert reply.ok, reply.text
        return reply.json()

    def deploy(self, *paths):
        self.call("POST", "/deployments", files={path.name: path.read_bytes() for path in paths})

    def instance(self, instance_id):
        return self.call("GET", f"/instances/{instance_id}")

    def settled(self, instance_id):
        return until(lambda: self.instance(instance_id), lambda seen: seen["state"] != "active" or seen["incidents"])


def until(look, holds=bool):
    deadline = time.monotonic() + 120
    while not holds(seen := look()):
        assert time.monotonic() < deadline, f"gave up waiting; last saw {seen}"
        time.sleep(0.1)
    return seen
