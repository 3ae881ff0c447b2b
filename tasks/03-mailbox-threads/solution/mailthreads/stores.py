"""Finds the copies of messages that have not been deleted."""

import email
import gzip
import re
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import Message
from pathlib import Path

SEPARATOR = re.compile(rb"^From .* \d{4}\r?\n", re.M)
LENGTH = re.compile(rb"^Content-Length: *(\d+)", re.M | re.I)


@dataclass(frozen=True)
class Copy:
    store: str
    mail: Message
    envelope: str = ""

    def header(self, name: str) -> str:
        """The topmost header of that name, with raw bytes decoded but encoded words left alone."""
        value = next((value for key, value in self.mail.raw_items() if key.lower() == name), "")
        raw = value.encode("ascii", "surrogateescape")
        try:
            return raw.decode().strip()
        except UnicodeDecodeError:
            return raw.decode("cp1252", "replace").strip()


def read_mbox(path: Path, store: str) -> Iterator[Copy]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    separator = SEPARATOR.match(data)
    while separator:
        start = end = separator.end()
        if store == "sun":
            body = data.index(b"\n\n", start) + 2
            if length := LENGTH.search(data, start, body):
                end = body + int(length[1])
        following = SEPARATOR.search(data, end)
        mail = email.message_from_bytes(data[start : following.start() if following else None])
        if not int(mail.get("X-Mozilla-Status", "0"), 16) & 8:
            yield Copy(store, mail, separator[0].decode("latin-1").strip())
        separator = following


def read_copies(root: Path) -> Iterator[Copy]:
    for path in sorted(filter(Path.is_file, root.rglob("*"))):
        store = path.relative_to(root).parts[0]
        if store == "laptop":
            if path.parent.name in ("new", "cur") and "T" not in path.name.partition(":2,")[2]:
                yield Copy(store, email.message_from_bytes(path.read_bytes()))
        elif store != "thunderbird" or not path.suffix:
            yield from read_mbox(path, store)
