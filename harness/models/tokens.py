"""Simulated usage: real token counts of the request as it was sent, under a simulated prefix cache."""

import base64
import contextlib
import functools
import hashlib
import json
import marshal
from importlib.metadata import version
from importlib.resources import files

import tiktoken

from harness.cache import cache_dir, write_cached
from prime_context.wire.records import Assistant, Message, Request, Usage

MESSAGE_OVERHEAD = 4
VOCABULARY = "tekken_240718"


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


def _texts(message: Message) -> list[str]:
    calls = message.calls if isinstance(message, Assistant) else ()
    # The APIs space and escape the same arguments differently.
    return [message.text, *(call.name + _respelled(call.arguments) for call in calls)]


def _respelled(arguments: str) -> str:
    try:
        return json.dumps(json.loads(arguments), ensure_ascii=False)
    except ValueError:
        return arguments


def _count(texts: list[str]) -> int:
    return MESSAGE_OVERHEAD + sum(len(encoding().encode_ordinary(text)) for text in texts)


class SimulatedCache:
    """The longest run of whole messages that an earlier request began with is read; the rest is written.

    Providers cache nothing under about 1,024 tokens. That is left out, as it would reward an arm for a longer prompt.
    """

    def __init__(self) -> None:
        self._tokens: dict[bytes, int] = {}
        """In each prefix seen so far."""

    def usage(self, request: Request, reply: Assistant) -> Usage:
        tools = [json.dumps([tool.name, tool.description, tool.parameters]) for tool in request.tools]
        digest, prompt, read = hashlib.sha256(), 0, 0
        for role, texts in [("tools", tools), *((type(m).__name__, _texts(m)) for m in request.messages)]:
            digest.update(json.dumps([role, texts]).encode())
            if digest.digest() in self._tokens:
                prompt = read = self._tokens[digest.digest()]
            else:
                prompt = self._tokens[digest.digest()] = prompt + _count(texts)
        return Usage(cache_read=read, cache_write=prompt - read, output=_count(_texts(reply)))
