#!/usr/bin/env python3
"""A stream: handler that takes large variables by reference, and reads each price list only once."""

import json
import sys
from typing import Any


def say(**line: object) -> None:
    print(json.dumps(line), flush=True)


say(accepts=["references"])
waiting: dict[str, Any] = {}
known_reference, known_prices = None, {}
for line in sys.stdin:
    message = json.loads(line)
    if message.get("cancelled"):
        waiting.pop(message["id"], None)
        continue
    if "read" in message:
        known_reference, known_prices = message["reference"], message["value"]
        job, prices = waiting.pop(message["id"]), known_prices
    elif reference := message.get("references", {}).get("prices"):
        if reference != known_reference:
            waiting[message["id"]] = message
            say(id=message["id"], read="prices")
            continue
        job, prices = message, known_prices
    else:
        job, prices = message, message["variables"]["prices"]
    article = job["variables"]["article"]
    if article in prices:
        say(id=job["id"], variables={f"priceOf{article}": prices[article]})
    else:
        say(id=job["id"], failure={"message": f"{article} has no price", "retry": False})
