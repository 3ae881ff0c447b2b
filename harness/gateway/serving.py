"""A small HTTP server on loopback."""

import contextlib
from collections.abc import AsyncIterator, Iterable

from aiohttp import web

from prime_context.wire.errors import write_error
from prime_context.wire.forwarding import MOST_BODY

SCRIPT_FAILED = "script_failed"
"""The error code by which a simulated model says that it cannot go on."""


@contextlib.asynccontextmanager
async def serve(routes: Iterable[web.RouteDef]) -> AsyncIterator[str]:
    """Serve on a free port, and yield the URL."""
    app = web.Application(client_max_size=MOST_BODY)
    app.add_routes(routes)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


def credential(request: web.Request) -> str:
    return request.headers.get("x-api-key") or request.headers.get("authorization", "").removeprefix("Bearer ")


def refuse(status: int, code: str, message: str) -> web.Response:
    return web.json_response(write_error(code, message), status=status)
