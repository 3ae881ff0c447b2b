"""The gateway: the one way from any arm to its model. It alone holds the key and counts the money."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator
from functools import partial

import aiohttp
from aiohttp import web

from arms.protocols import PURPOSE_HEADER
from harness.gateway.accounts import Account, Stop
from harness.gateway.call import MALFORMED, Answer, Call
from harness.gateway.hints import with_hint
from harness.gateway.serving import credential, refuse, serve
from harness.models.simulated import SCRIPT_FAILED
from prime_context.wire.apis import APIS, ApiName
from prime_context.wire.records import Json

DRAIN_SECONDS = 120


class Gateway:
    url: str

    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session
        self._accounts: dict[str, Account] = {}

    @classmethod
    @contextlib.asynccontextmanager
    async def start(cls) -> AsyncIterator["Gateway"]:
        # No cookies, which would tie attempts together. No reused connections either: one that the provider
        # closes just as a request goes out would leave that call's usage unknown.
        connector = aiohttp.TCPConnector(limit=0, force_close=True)
        async with aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar()) as session:
            gateway = cls(session)
            routes = [web.post(f"/v1{api.PATH}", partial(gateway._handle, name)) for name, api in APIS.items()]
            async with serve(routes) as gateway.url:
                yield gateway

    @contextlib.asynccontextmanager
    async def admit(self, account: Account) -> AsyncIterator[None]:
        """Honour an account's token. On leaving, calls under way may finish, so that their cost is known."""
        self._accounts[account.token] = account
        try:
            try:
                yield
            finally:
                del self._accounts[account.token]
                account.closed = True
            if account.in_flight:
                await asyncio.wait(account.in_flight, timeout=DRAIN_SECONDS)
        finally:
            for task in account.in_flight:
                task.cancel()
            await asyncio.gather(*account.in_flight, return_exceptions=True)

    async def _handle(self, api: ApiName, request: web.Request) -> web.Response:
        raw = await request.read()
        account = self._accounts.get(credential(request))
        if account is None:
            return refuse(401, "authentication_error", "this token belongs to no running attempt")
        if stop := account.refusal():
            account.stop = account.stop or stop
            return refuse(402, "billing_error", stop.reason)
        try:
            body = _prepare(json.loads(raw), api, account)
            messages = APIS[api].read_request(body).messages
        except MALFORMED as error:
            return refuse(400, "invalid_request_error", f"the gateway cannot forward this request: {error}")

        def hung_up() -> bool:
            return request.transport is None

        try:
            account.sightings.note(messages, len(account.calls) + 1)
            task = asyncio.create_task(Call(self._session, account, api, body, request.headers).forward(hung_up))
            account.in_flight.add(task)
            task.add_done_callback(account.in_flight.discard)
            answer = await asyncio.shield(task)
        except Exception as error:  # a full disk, or a bug of ours: never the arm's failure
            account.stop = Stop("error", f"the gateway failed: {error!r}")
            return refuse(500, "api_error", account.stop.reason)
        # A call that was given up has not had all its tries, so the provider has not failed.
        if not (answer.problem == "transient" and hung_up()):
            account.stop = account.stop or _stop_for(answer, account, request.headers.get(PURPOSE_HEADER, "solve"))
        kind = answer.headers.get("content-type", "application/json")
        return web.Response(
            status=answer.status, body=answer.body, headers={"content-type": kind, "x-should-retry": "false"}
        )


def _prepare(body: Json, api: ApiName, account: Account) -> Json:
    if body["model"] != account.model.name:
        raise ValueError(f"this attempt may call only {account.model.name}")
    # Tools come first in a provider's prompt, so with this mark no attempt can ride on another's cache.
    for tool in APIS[api].tool_definitions(body)[:1]:
        tool["description"] = f"[{account.mark}] {tool.get('description') or ''}"
    if api == "chat" and body.get("stream"):
        body["stream_options"] = (body.get("stream_options") or {}) | {"include_usage": True}
    return body


def _stop_for(answer: Answer, account: Account, purpose: str) -> Stop | None:
    """Whose fault a failed call is."""
    if answer.error.get("code") == SCRIPT_FAILED:
        return Stop("fail", answer.error["message"])
    if answer.problem == "policy":
        # Asking again would not help. An arm can do without a side call, but not without its next step.
        return Stop("fail", answer.error["message"][:400]) if purpose == "solve" else None
    # An arm may recover from these, and fails by its own crash if it does not. But where the provider has accepted
    # nothing yet, a bad request means a bad setting, such as an --effort that the model lacks.
    accepted = any(call.error is None for call in account.calls)
    if answer.problem in (None, "overflow") or (answer.problem == "request" and accepted):
        return None
    return Stop("error", f"the provider failed: {with_hint(answer.reason)}")
