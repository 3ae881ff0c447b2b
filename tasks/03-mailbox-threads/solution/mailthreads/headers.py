"""Turns the copies of a message into one clean record."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from email.header import decode_header
from email.utils import getaddresses, parsedate_to_datetime

from mailthreads.stores import Copy

ID = re.compile(r"<([^<>]+)>")
TAG = r"\[(?:guild-l|ext)\]"
REPLY = r"(?:re|aw|sv|antw)(?:\[\d+\])? ?:"
PREFIXES = re.compile(rf"^(?:(?:{TAG}|{REPLY}|(?:fwd?|wg):) ?)+", re.I)
IS_REPLY = re.compile(rf"(?:{TAG} ?)*{REPLY}", re.I)


@dataclass
class Letter:
    id: str
    date: datetime
    sender: str
    recipients: set[str]
    subject: str
    is_reply: bool
    named: list[str]
    """In the order in which they are tried as its parent."""
    copies: list[Copy]
    parent: str | None = None

    @property
    def order(self) -> tuple[datetime, str]:
        return self.date, self.id


def stamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def decode(text: str) -> str:
    # decode_header joins neighbouring words as bytes, which mends a character that was cut in two.
    pieces = [
        piece if isinstance(piece, str) else piece.decode((charset or "ascii").replace("iso-8859-1", "cp1252"))
        for piece, charset in decode_header(" ".join(text.split()))
    ]
    return " ".join("".join(pieces).split())


def good_date(text: str) -> datetime | None:
    text = re.sub(r"CES?T$", lambda zone: "+0200" if zone[0] == "CEST" else "+0100", text).replace("-0000", "+0000")
    try:
        moment = datetime.fromisoformat(text) if re.match(r"\d{4}-", text) else parsedate_to_datetime(text)
    except ValueError:
        return None
    return moment if moment.tzinfo and 1995 <= moment.year <= 2035 else None


def date_of(copies: list[Copy]) -> datetime:
    if written := good_date(copies[0].header("date")):
        return written
    received = [good_date(copy.header("received").rpartition(";")[2].strip()) for copy in copies]
    if any(received):
        return min(filter(None, received))
    return min(datetime.strptime(copy.envelope[-24:], "%a %b %d %H:%M:%S %Y") for copy in copies).replace(tzinfo=UTC)


def sender_of(copy: Copy) -> str:
    text = copy.header("from")
    return getaddresses([text.replace(" at ", "@", 1) if copy.store == "list" else text])[0][1].lower()


def letter(identity: str, copies: list[Copy]) -> Letter:
    first = copies[0]
    subject = decode(first.header("subject"))
    fields = [text for copy in copies for name in ("to", "cc") if (text := copy.header(name))]
    named = ID.findall(first.header("in-reply-to")) + ID.findall(first.header("references"))[::-1]
    return Letter(
        id=identity,
        date=date_of(copies),
        sender=sender_of(first),
        recipients={address.lower() for _, address in getaddresses(fields)},
        subject=PREFIXES.sub("", subject),
        is_reply=bool(IS_REPLY.match(subject)),
        named=[other for other in named if other != identity],
        copies=copies,
    )


def letters(copies: Iterable[Copy]) -> list[Letter]:
    by_id = defaultdict(list)
    for copy in copies:
        found = ID.search(copy.header("message-id"))
        by_id[found[1] if found else f"{sender_of(copy)}/{stamp(date_of([copy]))}"].append(copy)
    return sorted((letter(*item) for item in by_id.items()), key=lambda item: item.order)
