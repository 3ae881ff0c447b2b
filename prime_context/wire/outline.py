"""Transcripts in a line or in a line for each entry, for people who must choose one."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from prime_context.wire.content import MALFORMED, arguments_object
from prime_context.wire.records import Assistant, Json, Message, User
from prime_context.wire.session import read_entry
from prime_context.wire.tree import Tree, bounded_lines, open_transcript, parse_entry

MOST_LISTED_BYTES = 2**20
MOST_SEARCHED = 64 * 1024
WIDTH = 90


@dataclass(frozen=True)
class Overview:
    started: str
    messages: int
    opening: str
    """The user's first message, shortened."""
    matches: bool


def describe(message: Message) -> str:
    return f"{'agent' if isinstance(message, Assistant) else 'user'}: {_short(_words(message))}"


def outline(tree: Tree) -> Iterator[str]:
    """A line for each message but a tool's result. Those on the current branch have a star."""
    current = set(tree.ids())
    for entry in tree.entries():
        if isinstance(message := _message(entry), User | Assistant):
            said = describe(message) if entry["type"] == "message" else f"[{entry.get('customType', entry['type'])}]"
            yield f"{'*' if entry['id'] in current else ' '} {entry['id']}  {said}"


def overview(path: Path, search: str = "") -> Overview | None:
    """None if the file is not a transcript. Very long lines are passed over, and the start of each is searched."""
    count, opening, matches = 0, "", not search
    with open_transcript(path) as file:
        entries = (parse_entry(line) for _, line in bounded_lines(file, MOST_LISTED_BYTES))
        header = next(entries, None)
        if not header or header["type"] != "session":
            return None
        for entry in filter(None, entries):
            count += entry["type"] == "message"
            if not (opening and matches) and (message := _message(entry)):
                opening = opening or (_short(message.text) if isinstance(message, User) else "")
                matches = matches or search.casefold() in _words(message)[:MOST_SEARCHED].casefold()
    return Overview(str(header.get("timestamp", "")), count, opening, matches)


def _message(entry: Json) -> Message | None:
    with suppress(*MALFORMED):
        return read_entry(entry)
    return None


def _words(message: Message) -> str:
    calls = message.calls if isinstance(message, Assistant) else ()
    made = (f"[{call.name}] {' '.join(map(str, arguments_object(call.arguments).values()))}" for call in calls)
    return " ".join([message.text, *made])


def _short(text: str) -> str:
    line = " ".join(text[: 10 * WIDTH].split())
    return line if len(line) <= WIDTH else f"{line[: WIDTH - 3]}..."
