"""Where each record stands in the body that it was read from, so that a changed record can be written back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from prime_context.wire.records import Image, Json, Message, ToolResult

Path = tuple[str | int, ...]
Writer = Callable[[Any, Message, Message], Any]
"""From some content, the record read from it and what that became, to the new content. It changes nothing in place."""


# Not frozen, which would triple the time to make one; the proxy makes two for each message of each request.
@dataclass(slots=True)
class Placed:
    record: Message
    path: Path = ()
    """The keys and indexes that lead from the body to the record's content. The last key may be absent."""
    write: Writer | None = None
    """None for a record that is never changed, such as what the model said."""


def rewrite(body: Any, placed: Sequence[Placed], records: Sequence[Message]) -> Any:
    """The body with `records` in place of those read from it. All that is unchanged is shared with the original."""
    copied: set[int] = set()

    def own(node: Any) -> Any:
        if id(node) not in copied:
            node = node.copy()
            copied.add(id(node))
        return node

    root = own(body)
    for place, after in zip(placed, records, strict=True):
        if place.write is None or after is place.record or after == place.record:
            continue
        node = root
        *steps, last = place.path
        for step in steps:
            node[step] = own(node[step])
            node = node[step]
        node[last] = place.write(node.get(last), place.record, after)
    return root


@dataclass(frozen=True, slots=True)
class Parts:
    """How a format spells content, which is a string or a list of parts. `write` is a `Writer`."""

    text_type: str
    read_image: Callable[[Json], Image | None]
    write_image: Callable[[Image], Json]

    def images(self, content: str | list[Json] | None) -> tuple[Image, ...]:
        """Those whose bytes are in the content. One given by address is left alone, like any unknown part."""
        return tuple(filter(None, map(self.read_image, content))) if isinstance(content, list) else ()

    def spell(self, text: str, images: Sequence[Image] = ()) -> str | list[Json]:
        return [*self._text(text), *map(self.write_image, images)] if images else text

    def write(self, content: str | list[Json] | None, before: Message, after: Message) -> str | list[Json]:
        images = after.images if isinstance(after, ToolResult) else ()
        if not isinstance(content, list):
            return self.spell(after.text, images)
        if after.text.startswith(before.text):
            # Added text gets a part of its own, so the host's parts and their cache markers stay as they are.
            content = [*content, *self._text(after.text[len(before.text) :].lstrip())]
        else:
            content = _merge_text(content, after.text)
        return self._with_images(content, images) if isinstance(after, ToolResult) else content

    def _text(self, text: str) -> list[Json]:
        return [{"type": self.text_type, "text": text}] if text else []

    def _with_images(self, parts: list[Json], images: Sequence[Image]) -> list[Json]:
        wanted, kept = list(images), []
        for part in parts:
            if (image := self.read_image(part)) is None:
                kept.append(part)
            elif image in wanted:
                wanted.remove(image)
                kept.append(part)
        return [*kept, *map(self.write_image, wanted)]


def _merge_text(parts: list[Json], text: str) -> list[Json]:
    """One part for all the text, with the fields of each. It stands last of them, where a cache marker belongs."""
    texts = [at for at, part in enumerate(parts) if isinstance(part.get("text"), str)]
    merged = {key: value for at in texts for key, value in parts[at].items()} | {"text": text}
    dropped = set(texts[:-1])
    return [merged if at == texts[-1] else part for at, part in enumerate(parts) if at not in dropped]
