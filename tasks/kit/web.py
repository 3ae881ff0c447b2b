"""HTTP on loopback: the services that a task offers, and a client for servers that an agent wrote."""

import contextlib
import http.client
import json
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from kit.verdict import reached

MOST_BODY = 64 * 2**20


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    """Names are in lower case."""
    body: bytes


@dataclass(frozen=True)
class Response:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    """Names are in lower case in a response that was received."""
    hang_up: bool = False
    """Close the connection without answering."""

    @classmethod
    def of_json(cls, value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> "Response":
        return cls(status, json.dumps(value).encode(), {"Content-Type": "application/json", **(headers or {})})

    def json(self) -> Any:
        try:
            value = json.loads(self.body)
        except ValueError:
            raise AssertionError(f"expected JSON, got HTTP {self.status} with {self.body[:120]!r}") from None
        reached["parsed"] = True
        return value


type App = Callable[[Request], Response]


@dataclass(frozen=True)
class Exchange:
    time: float
    """`time.monotonic()` when the request came."""
    request: Request
    response: Response


class Service:
    """Serves an app one request at a time, and keeps a log of what it was asked."""

    def __init__(self, app: App, port: int = 0) -> None:
        self.log: list[Exchange] = []
        self.app = app
        self._lock = threading.Lock()
        self._server = _Listener(("127.0.0.1", port), _Handler)
        self._server.service = self
        self.port = self._server.server_address[1]

    def serve(self) -> None:
        self._server.serve_forever()

    def answer(self, request: Request) -> Response:
        with self._lock:
            came = time.monotonic()
            try:
                response = self.app(request)
            except Exception:
                traceback.print_exc()
                response = Response(500, b"internal error\n")
            self.log.append(Exchange(came, request, response))
        return response


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128
    service: Service


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Listener

    def _answer(self) -> None:
        url = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(min(int(headers.get("content-length", 0)), MOST_BODY))
        response = self.server.service.answer(
            Request(self.command, url.path, dict(parse_qsl(url.query)), headers, body)
        )
        if response.hang_up:
            self.close_connection = True
            return
        # No Date header: a replay must see what the recording saw.
        self.send_response_only(response.status)
        for name, value in {"Content-Length": str(len(response.body)), **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _answer

    def log_message(self, format: str, *args: Any) -> None:
        pass


def fetch(
    port: int, method: str, path: str, body: bytes | None, headers: Mapping[str, str], timeout: float
) -> Response:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=timeout)) as connection:
        try:
            connection.request(method, path, body, dict(headers))
            answer = connection.getresponse()
            content = answer.read(MOST_BODY)
        except (OSError, http.client.HTTPException) as error:
            raise AssertionError(f"{method} {path}: expected a response, got {error!r}") from None
    return Response(answer.status, content, {name.lower(): value for name, value in answer.getheaders()})
