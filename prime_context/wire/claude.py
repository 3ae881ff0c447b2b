"""What a Claude model's name says about the requests that it needs."""

import re

CACHE = {"cache_control": {"type": "ephemeral"}}
# As in claude-haiku-4-5-20251001, claude-sonnet-4-20250514, claude-3-7-sonnet and anthropic/claude-opus-4.6.
VERSION = re.compile(r"claude-(?:[a-z]+-)?(\d)(?:[-.](\d)(?!\d))?")


def _version(model: str) -> tuple[int, int] | None:
    found = VERSION.search(model)
    return (int(found[1]), int(found[2] or 0)) if found else None


def needs_thinking_budget(model: str) -> bool:
    """Up to 4.5, Claude takes a number of tokens to think in, and refuses adaptive thinking."""
    return (version := _version(model)) is not None and version <= (4, 5)


def thinks_by_default(model: str) -> bool:
    return (version := _version(model)) is not None and version >= (5, 0)


def is_routed(model: str) -> bool:
    """Whether this is Claude as OpenRouter and similar routers name it. They cache only what a request marks."""
    return model.removeprefix("~").startswith("anthropic/")
