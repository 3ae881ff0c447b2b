"""Hiding a tool in Chat Completions."""

import json
from collections.abc import Sequence

from prime_context.wire import chat
from prime_context.wire.chat_stream import CallNumbers
from prime_context.wire.content import text_of
from prime_context.wire.hiding.base import Hider, Keep
from prime_context.wire.records import Json, ToolResult


class ChatHider(Hider):
    api = chat
    _spoke_in: int | None = None
    """The last round that had text."""

    def __init__(self, body: Json, name: str) -> None:
        super().__init__(body, name)
        self._numbers = CallNumbers()

    def next_round(self) -> None:
        super().next_round()
        self._numbers = CallNumbers()

    def is_plain(self) -> bool:
        return self.body.get("n") in (None, 1) and "functions" not in self.body

    def said(self, reply: Json) -> list[Json]:
        message = reply["choices"][0]["message"]
        # Strict servers refuse a reply's other fields when they come back.
        field = "refusal" if chat.read_reply(reply).refusal else "tool_calls"
        kept = {field: message[field]} if message.get(field) else {}
        content = message.get("content") or (None if kept else "")
        return [{"role": "assistant", "content": content, **kept, **chat.reasoning_of(message)}]

    def results(self, results: Sequence[ToolResult]) -> list[Json]:
        return chat.write_history(results)

    def put_back(self, items: list[Json], at: int, said: list[Json], results: list[Json]) -> None:
        end = next((n for n in range(at + 1, len(items)) if items[n]["role"] != "tool"), len(items))
        items[at:end] = [*said, *items[at + 1 : end], *results]

    def with_reasoning(self, items: list[Json], keep: Keep) -> list[Json]:
        def kept(item: Json) -> Json:
            if (signed := item.get("reasoning_details")) and not keep(json.dumps(signed, sort_keys=True)):
                return {key: value for key, value in item.items() if key not in chat.REASONING_FIELDS}
            return item

        return list(map(kept, items))

    def _is_hidden(self, call: Json) -> bool:
        return (call.get("function") or {}).get("name") == self.name

    def merge(self, replies: Sequence[Json]) -> Json:
        *_, last = said = [reply["choices"][0]["message"] for reply in replies]
        calls = [call for call in last.get("tool_calls") or () if not self._is_hidden(call)]
        message = {**last, "tool_calls": calls or None} if last.get("tool_calls") else dict(last)
        if earlier := [text for message in said[:-1] if (text := text_of(message.get("content")))]:
            message["content"] = "\n\n".join(filter(None, [*earlier, text_of(last.get("content"))]))
        return {**replies[-1], "choices": [{**replies[-1]["choices"][0], "message": message}]}

    def ends(self, event: Json) -> bool:
        return any(choice.get("finish_reason") for choice in event.get("choices") or ())

    def show(self, event: Json) -> Json | None:
        self._id = self._id or event.get("id")
        if self.round and "id" in event:
            event = {**event, "id": self._id}
        if not event.get("choices") or not event["choices"][0].get("delta"):
            return event
        choice = event["choices"][0]
        delta = dict(choice["delta"])
        if self.round:
            # Clients join the strings of all deltas.
            delta.pop("role", None)
        if isinstance(delta.get("content"), str) and delta["content"]:
            if self._spoke_in not in (None, self.round):
                delta["content"] = f"\n\n{delta['content']}"
            self._spoke_in = self.round
        if delta.get("tool_calls") and (calls := list(filter(None, map(self._show_call, delta.pop("tool_calls"))))):
            delta["tool_calls"] = calls
        return {**event, "choices": [{**choice, "delta": delta}]}

    def _show_call(self, call: Json) -> Json | None:
        call = self._numbers.label(call)
        index = self._index(call["index"], self._is_hidden(call))
        return None if index is None else {**call, "index": index}

    def show_passing(self, event: Json) -> Json | None:
        """Some servers send a reply's last words in the chunk that ends it."""
        if not event.get("choices") or not (shown := self.show(event)):
            return None
        return {**shown, "usage": None, "choices": [{**shown["choices"][0], "finish_reason": None}]}
