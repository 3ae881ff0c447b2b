"""The gateway: the one way from any arm to its model. It alone holds the key and counts the money."""

import asyncio
import contextlib
import json
import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from functools import partial

import aiohttp
from aiohttp import web

from arms.protocols import PURPOSE_HEADER, ModelAccess
from harness.gateway.accounts import Account
from harness.gateway.call import Answer, Call
from harness.gateway.endpoints import Upstream
from harness.gateway.hints import with_hint
from harness.gateway.serving import SCRIPT_FAILED, credential, refuse, serve
from harness.stops import Stop
from harness.store.sent_results import SEEN_FILE, SentResults
from prime_context.wire.apis import APIS, ApiName
from prime_context.wire.content import MALFORMED
from prime_context.wire.records import Json

DRAIN_SECONDS = 120


@dataclass
class Admission:
    """One attempt's use of the gateway. Only the gateway changes it."""

    access: ModelAccess
    account: Account
    upstream: Upstream
    mark: str
    sent: SentResults
    stops: list[Stop] = field(default_factory=list)
    """What the gateway has seen that ends the attempt."""
    in_flight: dict[asyncio.Task[Answer], Call] = field(default_factory=dict)


class Gateway:
    url: str

    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session
        self._admitted: dict[str, Admission] = {}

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
    async def admit(self, account: Account, upstream: Upstream, mark: str | None = None) -> AsyncIterator[Admission]:
        """Let one attempt call its model. On leaving, calls under way may finish, so that their cost is known.

        Requests with the same `mark` can share the provider's cache. By default it is new.
        """
        model, token = account.endpoint, secrets.token_urlsafe(24)
        access = ModelAccess(self.url, token, model.api, model.provider, model.name, model.effort, model.window)
        access = replace(access, window_was_set=model.window_was_set, simulated=not model.live)
        # Digits, because they come to the same number of tokens whatever they are.
        mark = mark or f"{secrets.randbelow(10**12):012d}"
        admission = Admission(access, account, upstream, mark, SentResults(account.folder / SEEN_FILE))
        self._admitted[token] = admission
        try:
            try:
                yield admission
            finally:
                del self._admitted[token]
                late = dict(admission.in_flight)
                for call in late.values():
                    call.abandon()
            if late:
                await asyncio.wait(late, timeout=DRAIN_SECONDS)
        finally:
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
        if any(call.stalled for call in late.values()):
            admission.stops.append(Stop("stall", "the provider fell silent until the time limit had passed"))

    async def _handle(self, api: ApiName, request: web.Request) -> web.Response:
        raw = await request.read()
        admission = self._admitted.get(credential(request))
        if admission is None:
            return refuse(401, "authentication_error", "this token belongs to no running attempt")
        account = admission.account
        if stop := account.refusal():
            admission.stops.append(stop)
            return refuse(402, "billing_error", stop.reason)
        try:
            body = _prepare(json.loads(raw), api, admission)
            messages = APIS[api].read_request(body).messages
        except MALFORMED as error:
            return refuse(400, "invalid_request_error", f"the gateway cannot forward this request: {error}")

        def hung_up() -> bool:
            return request.transport is None

        try:
            admission.sent.note(messages, len(account.calls) + 1)
            call = Call(self._session, account, admission.upstream, api, body, request.headers)
            task = asyncio.create_task(call.forward(hung_up))
            admission.in_flight[task] = call
            task.add_done_callback(admission.in_flight.pop)
            answer = await asyncio.shield(task)
        except Exception as error:  # a full disk, or a bug of ours: never the arm's failure
            admission.stops.append(Stop("harness", f"the gateway failed: {error!r}"))
            return refuse(500, "api_error", admission.stops[-1].reason)
        # A call that was given up has not had all its tries, so the provider has not failed.
        given_up = answer.problem == "transient" and hung_up()
        if not given_up and (stop := _stop_for(answer, account, request.headers.get(PURPOSE_HEADER, "solve"))):
            admission.stops.append(stop)
        kind = answer.headers.get("content-type", "application/json")
        return web.Response(
            status=answer.status, body=answer.body, headers={"content-type": kind, "x-should-retry": "false"}
        )


def _prepare(body: Json, api: ApiName, admission: Admission) -> Json:
    if body["model"] != admission.access.model:
        raise ValueError(f"this attempt may call only {admission.access.model}")
    # Tools come first in a provider's prompt, so with this mark no attempt can read another's cache.
    if tools := APIS[api].tool_definitions(body):
        tools[0]["description"] = f"[{admission.mark}] {tools[0].get('description') or ''}"
    if api == "chat" and body.get("stream"):
        body["stream_options"] = (body.get("stream_options") or {}) | {"include_usage": True}
    return body


def _stop_for(answer: Answer, account: Account, purpose: str) -> Stop | None:
    """Whether an answer ends the attempt, and why."""
    if answer.stop:
        return answer.stop
    if answer.error.get("code") == SCRIPT_FAILED:
        return Stop("model", answer.error["message"])
    if answer.problem == "policy":
        # Asking again would not help. An arm can do without a side call, but not without its next step.
        return Stop("model", answer.error["message"][:400]) if purpose == "solve" else None
    # An arm may recover from these, and fails by its own crash if it does not. But where the provider has accepted
    # nothing yet, a bad request means a bad setting, such as an --effort that the model lacks.
    accepted = any(call.error is None for call in account.calls)
    if answer.problem in (None, "overflow") or (answer.problem == "request" and accepted):
        return None
    return Stop("provider", f"the provider failed: {with_hint(answer.reason)}")
