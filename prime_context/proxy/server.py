"""The listener: admits a request, and hands it to the engine or passes it through."""

import asyncio
import contextlib
import gc
import logging
import os
import sqlite3
import zlib
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from aiohttp import ClientError, ClientResponse, ClientSession, web
from aiohttp.typedefs import Handler

from prime_context.config import Config
from prime_context.errors import BadInput
from prime_context.prompt import TOOL
from prime_context.proxy.access import SECRET_HEADER, account_of, admit, load_secret
from prime_context.proxy.dialogue import Dialogue
from prime_context.proxy.registry import Registry
from prime_context.proxy.rounds import Rounds, is_unbound, refuse, relay
from prime_context.proxy.totals import Totals
from prime_context.proxy.upstream import Upstream, open_session
from prime_context.wire.bodies import read_body
from prime_context.wire.content import MALFORMED
from prime_context.wire.forwarding import MOST_BODY, end_to_end
from prime_context.wire.hiding import HIDERS, Hider

log = logging.getLogger(__name__)


def _inflate(data: bytes) -> bytes:
    # 47 reads both a gzip and a zlib header.
    inflated = zlib.decompressobj(47).decompress(data, MOST_BODY + 1)
    if len(inflated) > MOST_BODY:
        raise web.HTTPRequestEntityTooLarge(MOST_BODY)
    return inflated


@dataclass
class Proxy:
    conversations: Registry
    secret: str
    session: ClientSession
    closing: contextlib.AsyncExitStack
    later: ThreadPoolExecutor
    """For what no client waits for."""
    totals: Totals = field(default_factory=Totals)
    project: str = field(default_factory=os.getcwd)

    async def listen(self, upstream: Upstream, port: int = 0) -> str:
        """Serve an upstream on a port of loopback. Returns the server's URL, with no path."""

        async def handle(request: web.Request) -> web.StreamResponse:
            return await self._handle(request, upstream)

        return await self._serve(handle, port)

    async def refusing(self, reason: str) -> str:
        """The URL of a server that forwards nothing, and tells its clients and the user why."""

        async def handle(_: web.Request) -> web.StreamResponse:
            log.warning("%s", reason)
            return refuse(400, "invalid_request_error", reason)

        return await self._serve(handle, 0)

    async def _serve(self, handle: Handler, port: int) -> str:
        app = web.Application(client_max_size=MOST_BODY)
        app.router.add_route("*", "/{path:.*}", handle)
        # When a client hangs up, so does the proxy: the provider can then stop writing.
        runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=1, handler_cancellation=True, auto_decompress=False
        )
        await runner.setup()
        self.closing.push_async_callback(runner.cleanup)
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
        except OSError as error:
            raise BadInput(
                f"cannot listen on port {port}: {os.strerror(error.errno or 0)}; choose another with --port"
            ) from error
        return f"http://127.0.0.1:{runner.addresses[0][1]}"

    async def address(self, upstream: Upstream, port: int = 0) -> str:
        """`listen`, returning the base URL that a client uses in place of the upstream's."""
        return f"{await self.listen(upstream, port)}/{self.secret}{upstream.path}"

    async def _handle(self, request: web.Request, upstream: Upstream) -> web.StreamResponse:
        if (target := admit(request, self.secret)) is None:
            return refuse(403, "permission_error", "use the address that it printed, and not from a web page")
        if ".." in request.path.split("/"):
            return refuse(400, "invalid_request_error", "a path may not contain ..")
        if request.headers.get("upgrade", "").lower() == "websocket":
            return refuse(426, "invalid_request_error", "WebSockets are not carried; use HTTP")
        try:
            if (request.content_length or 0) > MOST_BODY:
                raise web.HTTPRequestEntityTooLarge(MOST_BODY)
            return await self._forward(request, upstream, target)
        except web.HTTPRequestEntityTooLarge:
            return refuse(413, "request_too_large", f"a body may have at most {MOST_BODY >> 20} MiB")
        except (ClientError, TimeoutError) as error:
            # Some of these errors would print the request's headers.
            reason = error.strerror if isinstance(error, OSError) else None
            return refuse(502, "api_error", f"no answer from {upstream.origin}: {reason or type(error).__name__}")

    async def _forward(self, request: web.Request, upstream: Upstream, target: str) -> web.StreamResponse:
        raw, coding = await request.read(), request.headers.get("content-encoding")

        async def send(body: bytes) -> ClientResponse:
            headers = end_to_end(request.headers)
            headers.popall(SECRET_HEADER, None)
            if coding and body is raw:
                headers["Content-Encoding"] = coding
            return await self.session.request(
                request.method,
                upstream.url(target),
                data=body or None,
                headers=headers,
                proxy=upstream.via,
                allow_redirects=False,
            )

        path = request.path.rstrip("/")
        kind = next((kind for kind in HIDERS if request.method == "POST" and path.endswith(kind.api.PATH)), None)
        if kind is None:
            return await relay(request, await send(raw))
        self.totals.requests += 1
        account = account_of(request, self.secret, self.project)
        opening = asyncio.get_running_loop().run_in_executor(None, self._open, kind, raw, coding, account)
        try:
            dialogue, body = await asyncio.shield(opening)
        except asyncio.CancelledError:
            # The thread goes on, and would keep its claim on the conversation from the client's next try.
            if dialogue := (await opening)[0]:
                dialogue.close()
            raise
        try:
            if dialogue is None or body is None:
                answer = await send(raw)
                if not (dialogue and await is_unbound(answer) and (body := await asyncio.to_thread(dialogue.unbind))):
                    self.totals.untouched += 1
                    return await relay(request, answer)
            return await Rounds(request, dialogue, send, self.totals).run(body)
        finally:
            if dialogue:
                dialogue.close()
                if dialogue.replies:
                    self.later.submit(dialogue.count)

    def _open(
        self, kind: type[Hider], raw: bytes, coding: str | None, account: str
    ) -> tuple[Dialogue | None, bytes | None]:
        """The engine fails open: a request that it cannot take on goes as it came."""
        dialogue = None
        try:
            plain = _inflate(raw) if coding in ("gzip", "deflate") else raw
            if not (hider := kind(read_body(plain), TOOL.name)).is_plain():
                return None, None
            dialogue = Dialogue(self.conversations, hider, len(plain), account)
            return dialogue, dialogue.open()
        except (*MALFORMED, zlib.error, OSError, sqlite3.Error) as error:
            log.warning("A request passes through unchanged: %s: %.200s", type(error).__name__, error)
            if dialogue:
                dialogue.close()
            return None, None


@contextlib.asynccontextmanager
async def open_proxy(home: Path, wide_recall: bool = False, config: Config | None = None) -> AsyncIterator[Proxy]:
    """A proxy that does not listen yet. Without a `config`, each conversation reads the user's settings."""
    # A request is thousands of short-lived objects, which the collector would otherwise walk several times.
    gc.set_threshold(50_000)
    for folder in (home, home / "proxy"):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    secret = load_secret(home / "proxy")
    conversations = Registry(home, wide_recall, config)
    async with contextlib.AsyncExitStack() as closing:
        closing.callback(conversations.index.close)
        later = closing.enter_context(ThreadPoolExecutor(1))
        yield Proxy(conversations, secret, await closing.enter_async_context(open_session()), closing, later)
