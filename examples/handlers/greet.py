#!/usr/bin/env python3
"""A handler as a program: weir up --handler greet=exec:examples/handlers/greet.py"""
import json
import sys

name = json.load(sys.stdin)["variables"]["name"]
if name:
    json.dump({"variables": {"greeting": f"Hello, {name}"}}, sys.stdout)
else:
    json.dump({"bpmnError": {"code": "NO_NAME", "message": "a guest needs a name"}}, sys.stdout)
