"""Hiding a tool in Responses."""

from collections.abc import Sequence
from itertools import count

from prime_context.wire import responses
from prime_context.wire.hiding.base import Hider, Keep
from prime_context.wire.records import Json, Tool, ToolResult

OPENING = ("response.created", "response.queued", "response.in_progress")
ENDING = ("response.completed", "response.incomplete", "response.failed")
ECHOED = ("tools", "instructions", "tool_choice")
"""What a reply repeats of its request, and the proxy may have changed."""
NAMESPACE = "functions"
"""Where a tool stands that has no other."""


def _is_the_models(item: Json) -> bool:
    kind = item.get("type", "")
    return item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")


class ResponsesHider(Hider):
    api = responses
    HISTORY = "input"

    def __init__(self, body: Json, name: str) -> None:
        super().__init__(body, name)
        self._sequence = count()

    def items(self) -> list[Json]:
        history = self.body["input"]
        return [{"role": "user", "content": history}] if isinstance(history, str) else list(history)

    def is_plain(self) -> bool:
        if any(self.body.get(key) for key in ("previous_response_id", "conversation", "prompt", "background")):
            return False
        return not any(item.get("type") == "item_reference" or item.keys() == {"id"} for item in self.items())

    def tool_names(self) -> list[str]:
        added = (tool for item in self.items() if item.get("type") == "additional_tools" for tool in item["tools"])
        tools = (inner for tool in added for inner in tool.get("tools", [tool]))
        return [*super().tool_names(), *(tool.get("name", "") for tool in tools)]

    def request(self, items: list[Json], tool: Tool) -> Json:
        """For its newer models Codex has no `tools`, and opens the history with them. Ours goes beside those."""
        if "tools" in self.body or not items or items[0].get("type") != "additional_tools":
            return super().request(items, tool)
        tools, ours = list(items[0]["tools"]), responses.write_tool(tool)
        at = next((at for at, group in enumerate(tools) if "tools" in group and group.get("name") == NAMESPACE), None)
        if at is None:
            tools.append(ours)
        else:
            tools[at] = {**tools[at], "tools": [*tools[at]["tools"], ours]}
        return {**self.body, "input": [{**items[0], "tools": tools}, *items[1:]]}

    def asks_to_compact(self) -> bool:
        return any(item.get("type") == "compaction_trigger" for item in self.items()[-1:])

    def sealed_summaries(self, items: list[Json]) -> list[str]:
        return [item["encrypted_content"] for item in items if item.get("type") == "compaction"]

    def said(self, reply: Json) -> list[Json]:
        items: list[Json] = reply["output"]
        if responses.read_reply(reply).refusal:
            items = [item for item in items if item["type"] == "message"]
        if self.body.get("store") is not False:
            return items
        # The server has kept nothing, so reasoning that came without its content cannot be handed back.
        kept = [
            item
            for item in items
            if item["type"] != "reasoning" or item.get("encrypted_content") or item.get("content")
        ]
        return items if kept == items else [{key: item[key] for key in item if key != "id"} for item in kept]

    def results(self, results: Sequence[ToolResult]) -> list[Json]:
        return [item for result in results for item in responses.write_items(result)]

    def put_back(self, items: list[Json], at: int, said: list[Json], results: list[Json]) -> None:
        # A summary that came with this reply is in `said` too. Any other stays where it is.
        own = self.sealed_summaries(said)

        def in_reply(item: Json) -> bool:
            return _is_the_models(item) or (item.get("type") == "compaction" and item["encrypted_content"] in own)

        start = next((n + 1 for n in reversed(range(at)) if not in_reply(items[n])), 0)
        end = next((n for n in range(at, len(items)) if not in_reply(items[n])), len(items))
        items[start:end] = [*said, *results]

    def with_reasoning(self, items: list[Json], keep: Keep) -> list[Json]:
        return [
            item
            for item in items
            if item.get("type") != "reasoning" or not item.get("encrypted_content") or keep(item["encrypted_content"])
        ]

    def _is_hidden(self, item: Json) -> bool:
        return item.get("type") == "function_call" and item.get("name") == self.name

    def _as_asked(self, response: Json) -> Json:
        asked: Json = {"tools": [], "tool_choice": "auto", "instructions": None} | self.body
        return response | {key: asked[key] for key in ECHOED if key in response}

    def merge(self, replies: Sequence[Json]) -> Json:
        output = [item for reply in replies for item in reply["output"] if not self._is_hidden(item)]
        return self._as_asked(replies[-1]) | {"output": output}

    def ends(self, event: Json) -> bool:
        return event.get("type") in ENDING

    def show(self, event: Json) -> Json | None:
        if event.get("type") in OPENING:
            if self.round:
                return None
            self._id = event["response"].get("id")
            event = {**event, "response": self._as_asked(event["response"])}
        elif self.round and "response" in event:
            event = {**event, "response": {**event["response"], "id": self._id}}
        hidden = self._is_hidden(event.get("item") or {})
        if "output_index" in event:
            if (index := self._index(event["output_index"], hidden)) is None:
                return None
            event = {**event, "output_index": index}
        elif hidden:
            return None
        return {**event, "sequence_number": next(self._sequence)} if "sequence_number" in event else event

    def show_ending(self, event: Json, replies: Sequence[Json]) -> Json | None:
        if not self.ends(event):
            return self.show(event)
        untouched = len(replies) == 1 and not any(map(self._is_hidden, replies[0]["output"]))
        return self.show({**event, "response": self._as_asked(event["response"]) if untouched else self.merge(replies)})
