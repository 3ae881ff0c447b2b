"""Writes the mail stores, and returns the conversations that they were made from."""

import hashlib
import random
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from stores import write_maildir, write_mboxes
from world import DOMAIN, PRIVATE, STAFF, Bindery, Message, stamp

from kit import write

STAFF_LIST = f"""\
# Who "we" are. A line that starts with @ is a whole domain, with its subdomains.
@{DOMAIN}

# Private addresses that get used for work
{PRIVATE[0].title()}    # Ines, on the road
{PRIVATE[1]}
"""
WAITING = """\
Who is waiting for us? (Marta)

Anybody who isn't in staff.txt is a customer, for this purpose.

A customer is waiting if they wrote in a conversation and we have not answered in that
conversation since, going by the dates. It doesn't matter which message we replied to.

An answer is a message from one of us with at least one customer in To or Cc. Passing it
to a colleague is not an answer! Nor is a message that bounced. You can tell because a
message from some mailer-daemon@ has it as its parent.

Machines don't count, ours or theirs: neither as an answer nor as a customer writing. That
is mailer-daemon, and anything with
   Auto-Submitted (unless it says "no"),
   X-Autoreply, or
   Precedence: auto_reply.

Leave out any conversation with a message from the guild's list, that is, one that is in
the list's archive or has a List-Id. They are not waiting for us in particular.

What I want to see:
   unanswered   how many customer messages came after our last answer (all, if we never did)
   since        the date of the first of those
   customer     who sent that one
"""


@dataclass(frozen=True)
class Truth:
    threads: list[dict[str, Any]]
    waiting: list[dict[str, str]]
    files: dict[str, dict[str, str]]
    """By conversation, the SHA-256 of each saved file."""


def listed(thread: list[Message]) -> dict[str, Any]:
    messages = [
        {
            "id": m.id,
            "parent": m.parent and m.parent.id,
            "date": stamp(m.date),
            "sender": m.sender,
            "subject": m.subject,
        }
        for m in thread
    ]
    return {"id": thread[0].id, "subject": thread[0].subject, "messages": messages}


def waiting(threads: list[list[Message]]) -> list[dict[str, str]]:
    rows = []
    for thread in threads:
        unanswered: list[Message] = []
        for message in thread:
            if message.role in ("letter", "form"):
                unanswered = [] if message.sender in STAFF else [*unanswered, message]
        if unanswered:
            who = {"thread": thread[0].id, "customer": unanswered[0].sender}
            rows.append(who | {"since": stamp(unanswered[0].date), "unanswered": str(len(unanswered))})
    return sorted(rows, key=lambda row: (row["since"], row["thread"]))


def saved(thread: list[Message]) -> dict[str, str]:
    first_names: dict[bytes, str] = {}
    for message in thread:
        for name, content in message.files:
            first_names.setdefault(content, PureWindowsPath(name).name)
    names = list(first_names.values())
    files = {}
    for n, (content, name) in enumerate(first_names.items()):
        count = names[: n + 1].count(name)
        files[name.replace(".", f" ({count}).") if count > 1 else name] = hashlib.sha256(content).hexdigest()
    return files


def generate(out: Path, seed: int, stage: int, edge: bool) -> Truth:
    bindery = Bindery(seed)
    if edge:
        for n in range(12):
            bindery.tangle(n)
    else:
        for n in range(280):
            bindery.exchange(n)
    for _ in range(8 if edge else 30):
        bindery.discussion()

    copies = [(message, copy) for thread in bindery.threads for message in thread for copy in message.copies]
    copies.sort(key=lambda pair: pair[1].arrived)
    rng = random.Random(seed)
    if stage == 1:
        write_mboxes(out / "inputs/mail", [pair for pair in copies if pair[1].store != "laptop"], rng)
    else:
        write_maildir(out / "inputs/mail/laptop", [pair for pair in copies if pair[1].store == "laptop"], rng)
        write(out / "inputs/office/staff.txt", STAFF_LIST)
        write(out / "inputs/office/waiting.txt", WAITING)

    threads = [sorted((m for m in thread if m.kept), key=lambda m: m.date) for thread in bindery.threads]
    threads = sorted(filter(None, threads), key=lambda thread: (thread[0].date, thread[0].id))
    return Truth([*map(listed, threads)], waiting(threads), {thread[0].id: saved(thread) for thread in threads})
