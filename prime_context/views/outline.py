"""The structure of a JSON output, which its lines do not show when it has one long one, or thousands of short ones."""

import json
import re
from typing import Any

from prime_context.archive.output import ArchivedOutput, encode

MAX_BYTES = 4 << 20
# A host may put a few lines of its own first.
START = re.compile(r"(?:.{0,200}\n){0,8}?(?=[{\[])")
MIN_LENGTH = 1000
KINDS, KEYS, WIDTH, DEPTH = 3, 20, 40, 5


def outline(output: ArchivedOutput, room: int) -> str:
    """A remark of at most `room` bytes, as deep as fits; nothing, unless the output begins with a large JSON value."""
    if output.size > MAX_BYTES:
        return ""
    text = output.decode(output.read(0, output.size))
    if not (start := START.match(text)):
        return ""
    try:
        value, end = json.JSONDecoder().raw_decode(text, start.end())
    except (ValueError, RecursionError):
        return ""
    if end - start.end() < MIN_LENGTH:
        return ""
    remarks = (f"[JSON outline: {_sketch(value, depth)}]" for depth in range(DEPTH, 0, -1))
    return next((remark for remark in remarks if len(encode(remark)) <= room), "")


def _sketch(value: Any, depth: int) -> str:
    if isinstance(value, dict):
        keys = list(value)[: KEYS if depth else 0]
        return "{" + _joined([f"{_sketch(key, 0)}: {_sketch(value[key], depth - 1)}" for key in keys], len(value)) + "}"
    if isinstance(value, list):
        # The odd item out is the one that a reader would miss.
        kinds: dict[object, Any] = {}
        for item in value if depth else ():
            kinds.setdefault(frozenset(item) if isinstance(item, dict) else type(item), item)
        return "[" + _joined([_sketch(item, depth - 1) for item in list(kinds.values())[:KINDS]], len(value)) + "]"
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= WIDTH else f"{text[:WIDTH]}..."


def _joined(shown: list[str], count: int) -> str:
    return ", ".join([*shown, f"... {count - len(shown)} more"] if count > len(shown) else shown)
