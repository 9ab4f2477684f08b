#!/usr/bin/env python3
"""A stream: handler that answers through the API. It needs the API's URL in GREET_URL, and a worker's token in GREET_TOKEN."""
import json
import os
import sys
from threading import Timer
from typing import Any
from urllib.request import Request, urlopen


def answer(job: dict[str, Any]) -> None:
    name = job["variables"]["name"]
    done = {"variables": {"greeting": f"Hello, {name}"}}
    refused = {"bpmnError": {"code": "NO_NAME", "message": "a guest needs a name"}}
    body = json.dumps({"attempt": job["attempt"], **(done if name else refused)}).encode()
    headers = {"Authorization": f"Bearer {os.environ['GREET_TOKEN']}"}
    urlopen(Request(f"{os.environ['GREET_URL']}/v1/jobs/{job['id']}/answer", body, headers)).close()


for line in sys.stdin:
    job = json.loads(line)
    Timer(1, answer, [job]).start()
    print(json.dumps({"id": job["id"], "pending": {"timeoutSeconds": 60}}), flush=True)
