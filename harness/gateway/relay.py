"""Passes a reply's stream on to an outside agent as it arrives.

Two parts of it wait. The opening waits for the first content, so that an early error can be retried unseen. The end
waits for the whole reply, from the event that lets an agent run a tool call: the reply may yet break or be refused.
"""

import asyncio
import contextlib
import time
from collections.abc import Mapping

from aiohttp import web

from prime_context.wire.apis import APIS, ApiName
from prime_context.wire.chat_stream import numbered
from prime_context.wire.content import MALFORMED
from prime_context.wire.records import Json
from prime_context.wire.sse import read_events, write_event, write_events

QUIET_SECONDS = 5
"""How long an agent may hear nothing while the provider is sending."""
PINGS: dict[ApiName, bytes] = {
    "chat": b": ping\n\n",
    "messages": write_event({"type": "ping"}),
    "responses": write_event({"type": "keepalive"}),
}
LAST_EVENTS = ("message_delta", "message_stop", "response.completed", "response.incomplete", "response.failed")


class Relay:
    def __init__(self, api: ApiName) -> None:
        self.has_content = False
        """Whether the agent has been sent any of the answer, so that the call cannot be tried again."""
        self._api = api
        self._headers: Mapping[str, str] = {}
        self._held: list[bytes] = []
        self._ending = False
        self._in_call = False
        self._last_sent = time.monotonic()
        # A queue, so that an agent which stops reading cannot keep the call from being metered.
        self._outgoing: asyncio.Queue[bytes | None] = asyncio.Queue()

    def begin(self, headers: Mapping[str, str]) -> None:
        """A try's stream begins."""
        self._headers, self._held, self._ending, self._in_call = headers, [], False, False

    def add(self, frame: bytes) -> None:
        """Take one event or comment."""
        try:
            self._add(frame)
        except MALFORMED:
            # Whether the call has failed is decided once the reply is whole.
            self._held.append(frame)
            self._ending = True

    def _add(self, frame: bytes) -> None:
        event = next(read_events(frame), None)
        if event is None and b"[DONE]" not in frame:
            self._send(frame)
            return
        if event and event.get("type") in ("ping", "keepalive"):
            self._ping(frame)
            return
        self._ending = self._ending or event is None or self._begins_the_end(event)
        due = event and not self._ending and (self.has_content or APIS[self._api].has_content(event))
        self._held.append(frame)
        if due:
            self.has_content = True
            self._release()
        elif time.monotonic() - self._last_sent > QUIET_SECONDS:
            self._ping(PINGS[self._api])

    def close(self) -> None:
        """The last try is over."""
        self._outgoing.put_nowait(None)

    async def pass_on(self, request: web.Request) -> web.StreamResponse | None:
        """Write to the agent until `close`. Gives None if nothing was due, so that the answer can have any status."""
        response = None
        while (data := await self._outgoing.get()) is not None:
            response = response or web.StreamResponse(headers=self._headers)
            with contextlib.suppress(ConnectionError):
                await response.prepare(request)
                await response.write(data)
        return response

    def ending(self, error: Json | None) -> bytes:
        """What was held back or, if the call failed, its error as the API's last event."""
        if error is None:
            return with_calls_numbered(self._api, b"".join(self._held))
        if self._api == "responses":
            return write_event({"type": "response.failed", "response": {"status": "failed", "error": error}})
        return write_event({"type": "error", "error": error} if self._api == "messages" else {"error": error})

    def _ping(self, frame: bytes) -> None:
        # OpenAI's SDK takes no event before `response.created`.
        if self._api == "responses" and not self._ending:
            self._release()
        self._send(frame)

    def _release(self) -> None:
        self._send(b"".join(self._held))
        self._held = []

    def _send(self, data: bytes) -> None:
        self._last_sent = time.monotonic()
        self._outgoing.put_nowait(data)

    def _begins_the_end(self, event: Json) -> bool:
        kind = event.get("type") or ""
        if kind in ("error", *LAST_EVENTS) or event.get("error"):
            return True
        if self._api == "chat":
            # Nothing marks the end of a call here, so all of it waits.
            choices = event.get("choices") or ()
            return any(each.get("finish_reason") or (each.get("delta") or {}).get("tool_calls") for each in choices)
        if kind == "content_block_start":
            self._in_call = event["content_block"]["type"] == "tool_use"
        elif kind in ("response.output_item.added", "response.output_item.done"):
            self._in_call = bool(event["item"].get("call_id"))
        return self._in_call and kind.endswith(("_stop", ".done"))


def with_calls_numbered(api: ApiName, stream: bytes) -> bytes:
    """An agent would join two calls that share an index, as Gemini's do."""
    events = list(read_events(stream)) if api == "chat" else []
    mended = list(numbered(events))
    return stream if mended == events else write_events(mended)
