"""Simulated usage: real token counts of the request as it was sent, under a simulated prefix cache."""

import base64
import contextlib
import functools
import hashlib
import json
import marshal
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files

import tiktoken

from harness.cache import cache_dir, write_cached
from prime_context.wire.prefix import common_length
from prime_context.wire.records import Assistant, Message, Request, Tool, Usage

MESSAGE_OVERHEAD = 4
VOCABULARY = "tekken_240718"
PIECE = 16 * 1024
"""The characters tokenised at a time. A long run without a break takes the tokenizer more than linear time."""


@functools.cache
def encoding() -> tiktoken.Encoding:
    """Mistral's Tekken vocabulary, which ships in a wheel. It only approximates GPT's or Claude's."""
    pattern, tokens = _vocabulary()
    ranks = {token: rank for rank, token in enumerate(tokens)}
    return tiktoken.Encoding("tekken", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})


def _vocabulary() -> tuple[str, list[bytes]]:
    """Kept in the cache in a form that loads ten times as fast as the 15 MB of JSON."""
    name = f"{VOCABULARY}.{version('mistral-common')}.{marshal.version}"
    with contextlib.suppress(OSError, EOFError, ValueError):
        pattern, tokens = marshal.loads((cache_dir() / "tokens" / name).read_bytes())
        return pattern, tokens
    tekken = json.loads((files("mistral_common") / f"data/{VOCABULARY}.json").read_bytes())
    config = tekken["config"]
    entries = tekken["vocab"][: config["default_vocab_size"] - config["default_num_special_tokens"]]
    tokens = [base64.b64decode(entry["token_bytes"]) for entry in sorted(entries, key=lambda entry: entry["rank"])]
    with contextlib.suppress(OSError):
        write_cached("tokens", name, marshal.dumps((config["pattern"], tokens)))
    return config["pattern"], tokens


def _texts(part: Message | tuple[Tool, ...]) -> list[str]:
    if isinstance(part, tuple):
        return [json.dumps([tool.name, tool.description, tool.parameters]) for tool in part]
    calls = part.calls if isinstance(part, Assistant) else ()
    # The APIs space and escape the same arguments differently.
    return [part.text, *(call.name + _respelled(call.arguments) for call in calls)]


def _respelled(arguments: str) -> str:
    try:
        return json.dumps(json.loads(arguments), ensure_ascii=False)
    except (ValueError, RecursionError):
        return arguments


def count_tokens(part: Message | tuple[Tool, ...]) -> int:
    """The size of a message, or of a request's tools."""
    pieces = (text[at : at + PIECE] for text in _texts(part) for at in range(0, len(text), PIECE))
    return MESSAGE_OVERHEAD + sum(len(encoding().encode_ordinary(piece)) for piece in pieces)


@dataclass(frozen=True, slots=True)
class Prefix:
    """A request up to the end of its tools or of a message."""

    digest: bytes
    tokens: int


class SimulatedCache:
    """The longest run of whole messages that an earlier request began with is read; the rest is written.

    Providers cache nothing under about 1,024 tokens. That is left out, as it would reward an arm for a longer prompt.
    """

    def __init__(self, size: Callable[[Message], int] = count_tokens) -> None:
        self._size = size
        self._seen: dict[bytes, Prefix] = {}
        self._last: tuple[Sequence[object], list[Prefix]] = (), []
        """The last request's parts and prefixes, which the next one mostly shares."""

    def send(self, request: Request) -> tuple[list[Prefix], int]:
        """The request's prefixes, the first of which ends with the tools, and how many tokens were read."""
        parts: list[Message | tuple[Tool, ...]] = [request.tools, *request.messages]
        last_parts, last_prefixes = self._last
        prefixes = last_prefixes[: common_length(last_parts, parts)]
        prefix = prefixes[-1] if prefixes else Prefix(b"", 0)
        read = prefix.tokens
        for part in parts[len(prefixes) :]:
            digest = hashlib.sha256(prefix.digest + json.dumps([type(part).__name__, _texts(part)]).encode()).digest()
            if digest in self._seen:
                read = self._seen[digest].tokens
            else:
                size = count_tokens(part) if isinstance(part, tuple) else self._size(part)
                self._seen[digest] = Prefix(digest, prefix.tokens + size)
            prefixes.append(prefix := self._seen[digest])
        self._last = parts, prefixes
        return prefixes, read

    def usage(self, request: Request, reply: Assistant) -> Usage:
        prefixes, read = self.send(request)
        return Usage(cache_read=read, cache_write=prefixes[-1].tokens - read, output=count_tokens(reply))
