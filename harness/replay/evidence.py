"""What a reply copied from its request, and so could not have written without seeing."""

import json
import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from prime_context.wire.records import Assistant, Message

SHORTEST_LINE, SHORTEST_NAME = 20, 6
WORD = re.compile(r"[A-Za-z_]\w{5,}")
LIKE_CODE = re.compile(r"[_\d]|[a-z][A-Z]")
HASH = re.compile(r"\b(?![a-f]+\b)[0-9a-f]{7,40}\b")
# Starting only where a run of such characters starts keeps a long blob from taking quadratic time.
PATH = re.compile(r"(?<![\w.@-])[\w.@-]++(?:/[\w.@-]+)+|(?<![\w-])[\w-]{3,}+\.[a-z]{1,4}\b")


def _strings(reply: Assistant) -> list[str]:
    """The strings in a reply's arguments, unescaped."""
    found, waiting = [], list[Any]()
    for call in reply.calls:
        try:
            waiting.append(json.loads(call.arguments))
        except (ValueError, RecursionError):
            found.append(call.arguments)
    for value in waiting:
        if isinstance(value, str):
            found.append(value)
        elif isinstance(value, dict | list):
            waiting += value.values() if isinstance(value, dict) else value
    return found


def readable(message: Message) -> str:
    return "\n".join([message.text, *_strings(message)]) if isinstance(message, Assistant) else message.text


def _mentions(reply: Assistant) -> set[str]:
    found: set[str] = set()
    for text in _strings(reply):
        # A patch puts a sign before each line.
        start = int(text.startswith("*** Begin Patch"))
        lines = (line[start:].strip() for line in text.split("\n"))
        found.update(line for line in lines if len(line) >= SHORTEST_LINE)
        found.update(filter(LIKE_CODE.search, WORD.findall(text)), HASH.findall(text))
        found.update(path for path in PATH.findall(text) if len(path) >= SHORTEST_NAME)
    return found


def evidence(reply: Assistant, texts: Sequence[str]) -> dict[str, int]:
    """The lines, identifiers, hashes and paths in a reply's arguments, each with the last of the texts that has it."""
    if not (mentions := _mentions(reply)):
        return {}
    whole, ends = "\n".join(texts), list(accumulate(len(text) + 1 for text in texts))
    return {item: bisect_right(ends, at) for item in mentions if (at := whole.rfind(item)) >= 0}
