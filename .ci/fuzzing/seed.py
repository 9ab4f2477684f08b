"""Fills a cluster and prints Schemathesis's configuration, so that requests reach things that exist."""

import json
import os
import pathlib
import urllib.request


def call(path, body=None):
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    headers = {"Authorization": "Bearer " + os.environ["WEIR_TOKEN"]}
    with urllib.request.urlopen(urllib.request.Request(os.environ["WEIR_URL"] + "/v1" + path, data, headers)) as answer:
        return json.load(answer)


def listed(collection, field="id"):
    return [item[field] for item in call(f"/{collection}?limit=1000")["items"]]


call("/deployments", pathlib.Path(__file__).with_name("review.bpmn").read_bytes())
starts = [{"key": "review", "variables": {"signers": ["clerk", "deputy"]} if n % 5 else {}} for n in range(300)]
call("/instances/batch", {"items": starts})
for task in listed("tasks")[::2]:
    call(f"/tasks/{task}/complete", {})

ids = {collection: listed(collection) for collection in ["instances", "tasks", "incidents", "definitions"]}
words = {
    "keys": ["review"],
    "elements": ["draft", "sign", "file", "end"],
    "users": ["clerk", "deputy", "admin"],
    "periods": ["0", "1s", "PT0.5S"],
    "unused": [f"key-{n}" for n in range(5000)],
    "nodes": listed("nodes", "name"),
}
for name, values in (ids | words).items():
    print(f"[dictionaries.{name}]\nvalues = {json.dumps(values)}")


def bind(parameter, dictionary):
    print(f'"{parameter}" = {{ dictionary = "{dictionary}", probability = 0.8 }}')


print("[parameters]")
for parameter, dictionary in {
    "path.name": "nodes",
    "query.wait": "periods",
    "header.Idempotency-Key": "unused",
    "body.ttl": "periods",
    "body.key": "keys",
    "body.items[*].key": "keys",
    "body.to": "elements",
    "body.elementId": "elements",
    "body.assignee": "users",
    "body.user": "users",
}.items():
    bind(parameter, dictionary)
for collection in ids:
    print(f'[[operations]]\ninclude-path-regex = "^/v1/{collection}/"\n[operations.parameters]')
    bind("path.id", collection)
