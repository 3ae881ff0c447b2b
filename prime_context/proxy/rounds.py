"""Carries a dialogue over HTTP: sends each round, and gives the client one reply."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable

from aiohttp import ClientError, ClientResponse, web

from prime_context.proxy.dialogue import MOST_ROUNDS, Dialogue
from prime_context.proxy.totals import Totals
from prime_context.wire.content import MALFORMED
from prime_context.wire.errors import UNBOUND, error_fields, write_error
from prime_context.wire.forwarding import end_to_end
from prime_context.wire.records import Json, Usage
from prime_context.wire.sse import Frames, read_events, write_event

log = logging.getLogger(__name__)

Send = Callable[[bytes], Awaitable[ClientResponse]]
"""What reading a body raises when it is not what its API defines."""


def refuse(status: int, code: str, message: str) -> web.Response:
    return web.json_response(write_error(code, f"prime-context proxy: {message}"), status=status)


async def is_unbound(answer: ClientResponse) -> bool:
    return answer.status == 400 and bool(UNBOUND.search(await answer.read()))


def _head(answer: ClientResponse) -> web.StreamResponse:
    return web.StreamResponse(status=answer.status, reason=answer.reason, headers=end_to_end(answer.headers))


def _whole(answer: ClientResponse, body: bytes) -> web.Response:
    return web.Response(body=body, status=answer.status, reason=answer.reason, headers=end_to_end(answer.headers))


def _cut(request: web.Request) -> None:
    """A reply that broke off must not look whole to the client."""
    if request.transport:
        request.transport.close()


async def relay(request: web.Request, answer: ClientResponse) -> web.StreamResponse:
    """Pass an answer on as it arrives."""
    async with answer:
        if answer.status >= 400:
            return _whole(answer, await answer.read())
        response = _head(answer)
        await response.prepare(request)
        try:
            async for data in answer.content.iter_any():
                await response.write(data)
        except (ClientError, ConnectionError):
            _cut(request)
        return response


class Rounds:
    def __init__(self, request: web.Request, dialogue: Dialogue, send: Send, totals: Totals) -> None:
        self._request, self._dialogue, self._hider = request, dialogue, dialogue.hider
        self._send, self._totals = send, totals
        self._stream: web.StreamResponse | None = None

    async def run(self, body: bytes) -> web.StreamResponse:
        self._totals.conversations.add(self._dialogue.conversation.id)
        try:
            while True:
                async with await self._ask(body) as answer:
                    if (response := await self._take(answer)) is not None:
                        return response
                if len(self._dialogue.replies) > MOST_ROUNDS:
                    return await self._fail(
                        400, f"the model asked for nothing but recovery {MOST_ROUNDS + 1} times in a row"
                    )
                self._totals.hidden_rounds += 1
                self._hider.next_round()
                body = await asyncio.to_thread(self._dialogue.request)
        except (ClientError, ConnectionError, TimeoutError):
            if self._stream is None:
                raise
            _cut(self._request)
            return self._stream
        finally:
            self._totals.recoveries += self._dialogue.recoveries

    async def _ask(self, body: bytes) -> ClientResponse:
        answer = await self._send(body)
        if await is_unbound(answer) and (again := await asyncio.to_thread(self._dialogue.unbind)):
            body, answer = again, await self._send(again)
        if answer.status == 200:
            self._count(len(body))
        return answer

    def _count(self, size: int) -> None:
        self._sizes = size, 0 if self._hider.round else self._dialogue.size
        self._totals.sent += self._sizes[0]
        self._totals.received += self._sizes[1]
        self._totals.usages.append(None)
        self._slot = len(self._totals.usages) - 1

    def _count_as_refused(self) -> None:
        """What is refused is neither billed nor saved, even if the refusal came inside a stream."""
        self._totals.sent -= self._sizes[0]
        self._totals.received -= self._sizes[1]
        self._totals.usages[self._slot] = Usage()

    async def _fail(self, status: int, message: str) -> web.StreamResponse:
        if self._stream is None:
            return refuse(status, "invalid_request_error", message)
        await self._stream.write(write_event(write_error("invalid_request_error", f"prime-context proxy: {message}")))
        return self._stream

    async def _take(self, answer: ClientResponse) -> web.StreamResponse | None:
        """The client's response, or None if another round follows."""
        if answer.status == 200 and answer.content_type != "application/json" and self._is_stream(answer):
            return await self._take_stream(answer)
        raw = await answer.read()
        if self._stream is not None:
            # The status has been sent, so the error goes where a provider would put it.
            try:
                error = error_fields(json.loads(raw))
            except ValueError:
                error = {"type": "api_error", "message": f"the upstream answered with status {answer.status}"}
            await self._stream.write(write_event({"type": "error", "error": error}))
            return self._stream
        again = await self._read(lambda: json.loads(raw)) if answer.status == 200 else None
        if again:
            return None
        if again is None or (merged := self._hider.merge(self._dialogue.replies)) == self._dialogue.replies[-1]:
            return _whole(answer, raw)
        return _whole(answer, json.dumps(merged).encode())

    def _is_stream(self, answer: ClientResponse) -> bool:
        # Not every server labels its stream.
        return answer.content_type == "text/event-stream" or bool(self._hider.body.get("stream"))

    async def _read(self, parse: Callable[[], Json], began: bool = True) -> bool | None:
        """Whether another round follows, or None for an error or a broken reply, which is the client's to deal with."""
        try:
            reply = parse()
            self._totals.usages[self._slot] = usage = self._hider.api.read_usage(reply)
            if reply.get("error") and not (began or usage):
                self._count_as_refused()
            return None if reply.get("error") else await asyncio.to_thread(self._dialogue.take, reply)
        except MALFORMED as error:
            log.warning("Cannot read the upstream's reply: %r", error)
            return None

    async def _take_stream(self, answer: ClientResponse) -> web.StreamResponse | None:
        if self._stream is None:
            self._stream = _head(answer)
            await self._stream.prepare(self._request)
        hider, frames = self._hider, Frames()
        events: list[Json] = []
        held: list[tuple[bytes, Json | None]] = []
        async for data in answer.content.iter_any():
            shown = []
            for frame in frames.feed(data):
                if (event := _event(frame)) is not None:
                    events.append(event)
                if held or (event and hider.ends(event)):
                    held.append((frame, event))
                else:
                    shown.append(_show(frame, event, hider.show))
            await self._stream.write(b"".join(shown))
        if again := await self._read(lambda: hider.api.assemble(events), any(map(hider.api.has_content, events))):
            ending = [_show(frame, event, hider.show_passing) for frame, event in held if event]
        else:
            replies = self._dialogue.replies
            show = hider.show if again is None else lambda event: hider.show_ending(event, replies)
            ending = [*(_show(frame, event, show) for frame, event in held), bytes(frames.rest)]
        await self._stream.write(b"".join(ending))
        return None if again else self._stream


def _event(frame: bytes) -> Json | None:
    """None for a comment, `[DONE]` or anything else that is not the proxy's to read."""
    try:
        event = next(read_events(frame), None)
    except ValueError:
        return None
    return event if isinstance(event, dict) else None


def _show(frame: bytes, event: Json | None, show: Callable[[Json], Json | None]) -> bytes:
    """An event that needs no change keeps its bytes."""
    if event is None or (shown := show(event)) == event:
        return frame
    return b"" if shown is None else write_event(shown)
