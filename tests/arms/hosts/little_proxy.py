"""Somebody else's proxy: it passes on no header but the key. With `blank`, it also empties every tool result."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        for message in body["messages"]:
            if message["role"] == "tool" and "blank" in sys.argv:
                message["content"] = "[removed]"
        url = os.environ["UPSTREAM"] + self.path.removeprefix("/v1")
        try:
            answer = urlopen(Request(url, json.dumps(body).encode(), {"authorization": self.headers["authorization"]}))
        except HTTPError as refusal:
            answer = refusal
        self.send_response(answer.status)
        self.send_header("content-type", answer.headers["content-type"])
        self.end_headers()
        self.wfile.write(answer.read())


server = HTTPServer(("127.0.0.1", 0), Handler)
Path("started.json").write_text(json.dumps({"port": server.server_port, "environment": dict(os.environ)}))
print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
server.serve_forever()
