"""Hiding a tool in Anthropic Messages."""

from collections.abc import Sequence

from prime_context.wire import messages
from prime_context.wire.hiding.base import Hider, Keep
from prime_context.wire.records import Json, ToolResult


def _blocks(turn: Json) -> list[Json]:
    return [{"type": "text", "text": turn["content"]}] if isinstance(turn["content"], str) else turn["content"]


def _signature(block: Json) -> str | None:
    return (block.get("signature") or block.get("data")) if messages.is_thinking(block) else None


class MessagesHider(Hider):
    api = messages
    NO_CALLS = {"type": "none"}

    def is_plain(self) -> bool:
        return not self.body.get("thread")

    def said(self, reply: Json) -> list[Json]:
        blocks = [block for block in reply["content"] if not messages.is_blank(block)]
        if messages.read_reply(reply).refusal:
            blocks = [block for block in blocks if block["type"] != "tool_use"]
        return [{"role": "assistant", "content": blocks}]

    def results(self, results: Sequence[ToolResult]) -> list[Json]:
        blocks = [block for result in results for block in messages.write_blocks(result)]
        return [{"role": "user", "content": blocks}] if blocks else []

    def put_back(self, items: list[Json], at: int, said: list[Json], results: list[Json]) -> None:
        if not self.signatures([items[at]]):
            # A client takes thinking out when it is no longer valid, as after a change of model.
            said = self.with_reasoning(said, lambda _: False)
        if marker := next((block["cache_control"] for block in _blocks(items[at]) if "cache_control" in block), None):
            *blocks, last = said[-1]["content"]
            said = [*said[:-1], {**said[-1], "content": [*blocks, {**last, "cache_control": marker}]}]
        if results and at + 1 < len(items):
            items[at + 1] = {**items[at + 1], "content": [*results[0]["content"], *_blocks(items[at + 1])]}
        items[at : at + 1] = said

    def with_reasoning(self, items: list[Json], keep: Keep) -> list[Json]:
        def stays(block: Json) -> bool:
            return not (signature := _signature(block)) or keep(signature)

        turns = []
        for turn in items:
            given = _blocks(turn) if turn["role"] == "assistant" else []
            blocks = list(filter(stays, given))
            if len(blocks) == len(given):
                turns.append(turn)
            elif blocks:
                turns.append({**turn, "content": blocks})
        return turns

    def _is_hidden(self, block: Json) -> bool:
        return block.get("type") == "tool_use" and block.get("name") == self.name

    def merge(self, replies: Sequence[Json]) -> Json:
        content = [block for reply in replies for block in reply["content"] if not self._is_hidden(block)]
        return {**replies[-1], "content": content}

    def ends(self, event: Json) -> bool:
        return event.get("type") in ("message_delta", "message_stop")

    def show(self, event: Json) -> Json | None:
        if event.get("type") == "message_start" and self.round:
            return None
        if "index" not in event:
            return event
        index = self._index(event["index"], self._is_hidden(event.get("content_block") or {}))
        return None if index is None else {**event, "index": index}

    def show_ending(self, event: Json, replies: Sequence[Json]) -> Json | None:
        if self.round and event.get("type") == "message_delta":
            # The client has had the first round's input counts, in `message_start`.
            return {**event, "usage": replies[-1]["usage"]}
        return event
