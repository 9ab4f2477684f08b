#!/usr/bin/env python3
"""Drives two cloud orders with the four verbs: start, next, rollback and finish.

Usage: WEIR_URL=... WEIR_TOKEN=... producer.py FLAVOR IMAGE_ID NETWORK_ID
"""
import json
import os
import sys
import urllib.error
import urllib.request
import uuid
from typing import Any

Instance = dict[str, Any]


def post(path: str, **body: Any) -> Instance:
    """Answers once the order has ended, or waits for somebody."""
    request = urllib.request.Request(
        f"{os.environ['WEIR_URL']}/v1{path}?wait=10m",
        data=json.dumps(body).encode(),
        headers={"Authorization": f"Bearer {os.environ['WEIR_TOKEN']}", "Content-Type": "application/json"},
    )
    try:
        with urllib.request.urlopen(request) as answer:
            order: Instance = json.load(answer)
    except urllib.error.HTTPError as refusal:
        sys.exit(f"{path}: {refusal.read().decode()}")
    print(f"{path:28} {order['state']:10} {' '.join(order['active'])}")
    for incident in order["incidents"]:
        sys.exit(f"incident at {incident['elementId']}: {incident['message']}")
    return order


def start() -> str:
    order = post("/instances", key="cloud-order", businessKey=f"order-{uuid.uuid4().hex[:8]}", user="tenant")
    return f"/instances/{order['id']}"


def main(flavor: str, image: str, network: str) -> None:
    wanted = {"serverName": "shop", "flavor": flavor, "image": image, "network": network}

    order = start()
    post(f"{order}/next", user="tenant", variables={**wanted, "volumeSize": 100, "price": 1500})
    post(f"{order}/rollback", user="manager", comment="A smaller volume will do")
    post(f"{order}/next", user="tenant", variables={"volumeSize": 10, "price": 600})
    post(f"{order}/next", user="manager", variables={"approved": True})
    done = post(f"{order}/next", user="finance", variables={"approved": True})
    found = done["variables"]
    if done["state"] == "completed":
        print(found.get("failureMessage") or f"server {found['serverId']} has volume {found['volumeId']}")

    post(f"{start()}/finish", user="tenant", reason="Ordered twice")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
