#!/usr/bin/env python3
"""A handler at a URL: weir up --handler greet=http://127.0.0.1:9000/"""
import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Greeter(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        job = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        name = job["variables"]["name"]
        done = {"variables": {"greeting": f"Hello, {name}"}}
        refused = {"bpmnError": {"code": "NO_NAME", "message": "a guest needs a name"}}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(done if name else refused).encode())


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 9000), Greeter)
print(f"listening on http://127.0.0.1:{server.server_port}/", flush=True)
server.serve_forever()
