"""Tells a request for a summary from others, and knows that summary again in the history that is built on it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from prime_context.proxy.marks import digest
from prime_context.snapshot.words import is_summary
from prime_context.wire.records import Message, System, User

ASKS_FOR_SUMMARY = re.compile(
    r"(summary of|summari[sz]e)[^.]{0,40}conversation|conversation[^.]{0,60}your summary|checkpoint compaction",
    re.IGNORECASE,
)
ASIDE = "[SUGGESTION MODE"
"""How Claude Code asks, after each turn, what the user might type next."""
SUMMARY = "summary-"
"""How the alias of a summary begins."""
LEAST_CHARACTERS = 60
MOST_CANDIDATES = 100


def purpose_of(history: Sequence[Message]) -> str:
    last = next((message for message in reversed(history) if not isinstance(message, System)), None)
    if not isinstance(last, User) or is_summary(last.text):
        return "solve"
    return "aside" if last.text.startswith(ASIDE) else "compaction" if ASKS_FOR_SUMMARY.search(last.text) else "solve"


def _lines(text: str) -> list[str]:
    """Hosts put words of their own around a summary, and take its tags away."""
    return [line for line in map(str.strip, re.sub(r"</?\w+>", "\n", text).splitlines()) if line]


def summary_alias(reply: str) -> str | None:
    """Stands for a whole summary, if that says enough to belong to one conversation."""
    lines = _lines(reply.rpartition("<summary>")[2].partition("</summary>")[0])
    if len("".join(lines)) < LEAST_CHARACTERS:
        return None
    return f"{SUMMARY}{digest(lines[-1])}-{len(lines)}-{digest(*lines)}"


def sealed_alias(summary: str) -> str:
    """Stands for a summary that comes back exactly, because the client cannot read it."""
    return digest("sealed", summary)


def summaries_in(history: Sequence[Message], aliases: Iterable[str]) -> Iterator[str]:
    """Those of the aliases whose summary stands in a message of the user's, the latest first."""
    by_last_line = defaultdict(list)
    for alias in aliases:
        last, size, whole = alias.removeprefix(SUMMARY).split("-")
        by_last_line[last].append((alias, int(size), whole))
    for message in reversed(history):
        if by_last_line and isinstance(message, User):
            lines = _lines(message.text)
            ends = [end for end in range(len(lines), 0, -1) if digest(lines[end - 1]) in by_last_line]
            for end in ends[:MOST_CANDIDATES]:
                for alias, count, whole in by_last_line[digest(lines[end - 1])]:
                    if digest(*lines[max(0, end - count) : end]) == whole:
                        yield alias
