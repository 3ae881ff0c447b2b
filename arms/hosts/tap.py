"""The one door out of a host's container. It passes model calls on, and says what each is for."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import aiohttp
from aiohttp import web

from arms.protocols import PURPOSE_HEADER, ModelAccess, Surroundings
from prime_context.wire.apis import APIS, Api
from prime_context.wire.content import MALFORMED
from prime_context.wire.errors import write_error
from prime_context.wire.forwarding import MOST_BODY, end_to_end
from prime_context.wire.records import Reply, Request, System, User
from prime_context.wire.sse import read_events

Listener = Callable[[str, Request, Reply], None]
"""Is told the purpose, request and reply of each call that succeeds."""
Stated = Callable[[Mapping[str, str]], str | None]
"""The purpose that a host gives a call in headers of its own, if it does."""


@dataclass(frozen=True)
class _Tap:
    session: aiohttp.ClientSession
    upstream: str
    purposes: Mapping[str, str]
    listener: Listener | None
    stated: Stated | None

    async def handle(self, api: Api | None, http: web.Request) -> web.StreamResponse:
        """What is no model call, or cannot be read as one, is passed on too: the gateway serves or records it."""
        raw, headers = await http.read(), end_to_end(http.headers)
        request = await asyncio.to_thread(_read_request, api, raw) if api else None
        if request:
            stated = self.stated and self.stated(http.headers)
            headers.setdefault(PURPOSE_HEADER, stated or purpose_of(request, self.purposes))
        try:
            answer = await self.session.request(
                http.method,
                self.upstream + http.path,
                params=http.query,
                data=raw,
                headers=headers,
                allow_redirects=False,
            )
        except aiohttp.ClientError as error:
            return web.json_response(write_error("api_error", f"the arm's proxy failed: {error}"), status=502)
        async with answer:
            response = web.StreamResponse(status=answer.status, headers=end_to_end(answer.headers))
            body = await _pass_on(answer, response, http)
        if self.listener and api and request and answer.status == 200 and (reply := _read_reply(api, answer, body)):
            self.listener(headers[PURPOSE_HEADER], request, reply)
        return response


async def _pass_on(answer: aiohttp.ClientResponse, response: web.StreamResponse, http: web.Request) -> bytes:
    """Write the answer as it arrives. Gives all of it, even if the agent has hung up."""
    body = bytearray()
    try:
        async for chunk in answer.content.iter_any():
            body += chunk
            with contextlib.suppress(ConnectionError):
                await response.prepare(http)
                await response.write(chunk)
    except aiohttp.ClientError:
        # The agent must not take a reply that broke off for a whole one.
        if http.transport:
            http.transport.close()
    return bytes(body)


def _read_request(api: Api, raw: bytes) -> Request | None:
    try:
        return api.read_request(json.loads(raw))
    except MALFORMED:
        return None


def _read_reply(api: Api, answer: aiohttp.ClientResponse, raw: bytes) -> Reply | None:
    """None for a stream that broke off or ended in an error."""
    try:
        body = api.assemble(read_events(raw)) if answer.content_type == "text/event-stream" else json.loads(raw)
        return None if body.get("error") else api.read_reply(body)
    except MALFORMED:
        return None


def purpose_of(request: Request, phrases: Mapping[str, str]) -> str:
    """A phrase counts only where a host writes its instructions, and not in what a tool printed."""
    last = [message.text for message in request.messages[-1:] if isinstance(message, User)]
    texts = [message.text for message in request.messages if isinstance(message, System)] + last
    return next((name for name, phrase in phrases.items() if any(phrase in text for text in texts)), "solve")


@contextlib.asynccontextmanager
async def tapped(
    surroundings: Surroundings,
    purposes: Mapping[str, str],
    listener: Listener | None = None,
    stated: Stated | None = None,
) -> AsyncIterator[ModelAccess]:
    """The model as it is reached from inside the container."""
    # The gateway has the time limits.
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout()) as session:
        tap = _Tap(session, surroundings.model.url, purposes, listener, stated)
        app = web.Application(client_max_size=MOST_BODY)
        app.add_routes(web.post(f"/v1{api.PATH}", partial(tap.handle, api)) for api in APIS.values())
        other = partial(tap.handle, None)
        app.add_routes([web.route("*", r"/v1/{path:[\w/-]+}", other), web.get("/api/hello", other)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            port = await surroundings.shell.expose(runner.addresses[0][1])
            yield replace(surroundings.model, url=f"http://127.0.0.1:{port}")
        finally:
            await runner.cleanup()
