#!/usr/bin/env python3
"""A stream: handler, which answers one job after another for as long as its worker runs."""

import json
import sys

for line in sys.stdin:
    job = json.loads(line)
    name = job["variables"]["name"]
    done = {"variables": {"greeting": f"Hello, {name}"}}
    refused = {"bpmnError": {"code": "NO_NAME", "message": "a guest needs a name"}}
    print(json.dumps({"id": job["id"], **(done if name else refused)}), flush=True)
