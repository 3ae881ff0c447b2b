"""The HTTP side."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from hookd.providers import Call, Json, Rejected, receive
from hookd.store import Store


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, port: int, config: Json, store: Store) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.config, self.store = config, store


class Handler(BaseHTTPRequestHandler):
    server: Server

    def answer(self, status: int, value: object) -> None:
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline().split(b";")[0], 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        while self.rfile.readline().strip():
            pass
        return b"".join(chunks)

    def do_POST(self) -> None:
        call = Call(self.path, {name.lower(): value for name, value in self.headers.items()}, self.body())
        try:
            events = receive(urlsplit(self.path).path.removeprefix("/hooks/"), call, self.server.config)
        except Rejected as rejection:
            self.answer(rejection.status, {"error": self.responses[rejection.status][0]})
        else:
            self.answer(200, self.server.store.add(events))

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        after, limit = query.get("after", "0"), query.get("limit", "50")
        if url.path != "/events":
            self.answer(404, {"error": "Not Found"})
        elif not (after.isdecimal() and limit.isdecimal() and 1 <= int(limit) <= 1000):
            self.answer(400, {"error": "after and limit are whole numbers, and limit is from 1 to 1000"})
        else:
            events = self.server.store.events(int(after), query.get("source"), query.get("order"), int(limit))
            self.answer(200, {"events": events})
