"""Joins the pieces of a streamed Chat Completions reply, which providers cut up in different ways."""

from collections.abc import Iterable, Iterator

from prime_context.wire.records import Json

LABELS = ("role", "id", "type", "name", "format")
"""Some servers repeat these in every piece."""


class CallNumbers:
    """Says which of a reply's tool calls each streamed piece belongs to, counting from 0.

    `index` alone cannot: Gemini gives parallel calls the same one, or none. So a new id starts a new call, and a piece
    with neither continues the last.
    """

    def __init__(self) -> None:
        self._calls: list[tuple[object, object]] = []

    def label(self, piece: Json) -> Json:
        """The piece with its call's number as `index`. Only the first has an id, since clients would join them."""
        index, call_id, function = piece.get("index"), piece.get("id") or None, piece.get("function") or {}
        if index is not None and function.get("arguments") and not function.get("name"):
            # Some servers make up an id for each further piece of the arguments.
            call_id = call_id if (index, call_id) in self._calls else None
        for number, (known_index, known_id) in reversed(list(enumerate(self._calls))):
            if _agree(index, known_index) and _agree(call_id, known_id):
                self._calls[number] = (index if known_index is None else known_index, known_id or call_id)
                return {key: value for key, value in piece.items() if key != "id" or not known_id} | {"index": number}
        self._calls.append((index, call_id))
        return piece | {"index": len(self._calls) - 1}


def _agree(one: object, other: object) -> bool:
    return one is None or other is None or one == other


def numbered(events: Iterable[Json]) -> Iterator[Json]:
    """The events, with an `index` of its own for each call of the first choice, which is all that clients go by."""
    numbers = CallNumbers()

    def renumber(choice: Json) -> Json:
        if choice.get("index") or not (pieces := (choice.get("delta") or {}).get("tool_calls")):
            return choice
        return {**choice, "delta": {**choice["delta"], "tool_calls": list(map(numbers.label, pieces))}}

    for event in events:
        yield {**event, "choices": list(map(renumber, event["choices"]))} if event.get("choices") else event


def extend(whole: Json, piece: Json) -> None:
    """Add a piece to what has come so far."""
    for key, value in piece.items():
        if key == "reasoning_details" and value:
            whole[key] = whole.get(key) or []
            for fragment in value:
                _add_reasoning(whole[key], fragment)
        elif whole.get(key) is None:
            whole[key] = dict(value) if isinstance(value, dict) else value
        elif isinstance(value, dict):
            extend(whole[key], value)
        elif isinstance(value, str | list) and key not in LABELS:
            whole[key] = whole[key] + value


def _add_reasoning(blocks: list[Json], fragment: Json) -> None:
    """OpenRouter streams a block of reasoning in fragments, and its signature holds only for the whole."""
    kind = (fragment.get("index"), fragment.get("type"))
    block = next((block for block in reversed(blocks) if (block.get("index"), block.get("type")) == kind), None)
    # Encrypted reasoning comes whole, and text after a signed text starts another block.
    if block is None or fragment.get("data") or (fragment.get("text") and block.get("text") and block.get("signature")):
        blocks.append(dict(fragment))
    else:
        repeated = fragment.get("signature") == block.get("signature")
        extend(block, {key: value for key, value in fragment.items() if key != "signature" or not repeated})
