"""The database, and the rules that hold however a change comes in."""

import contextlib
import sqlite3
from collections.abc import Iterator
from typing import Any

from helpdesk.text import mask_cards

type Json = dict[str, Any]

PRIORITIES = ["low", "normal", "high", "urgent"]
MOVES = {
    "new": ["open", "pending", "resolved"],
    "open": ["pending", "resolved"],
    "pending": ["open", "resolved"],
    "resolved": ["open", "closed"],
    "closed": [],
}
SCHEMA = """
pragma journal_mode = wal;
create table staff(email text primary key, name text, active integer);
create table tickets(id integer primary key, subject text, requester text, assignee text, status text, priority text,
    created_at text, version integer default 1, merged_into integer);
create table comments(ticket integer, author text, body text, internal integer, created_at text);
create index comments_by_ticket on comments(ticket, created_at);
create table emails(message_id text primary key, ticket integer);
"""


class Refusal(Exception):
    def __init__(self, status: int, code: str) -> None:
        self.status, self.code = status, code


class Store:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def staff(self) -> list[Json]:
        return [{**row, "active": bool(row["active"])} for row in self.db.execute("select * from staff order by email")]

    def is_staff(self, email: str) -> bool:
        return bool(self.db.execute("select 1 from staff where email = ?", (email,)).fetchone())

    def find(self, number: int) -> Json | None:
        row = self.db.execute("select * from tickets where id = ?", (number,)).fetchone()
        return dict(row) if row else None

    def whole(self, number: int) -> Json:
        query = "select author, body, internal, created_at from comments where ticket = ? order by created_at, rowid"
        comments = [{**row, "internal": bool(row["internal"])} for row in self.db.execute(query, (number,))]
        return {**(self.find(number) or {}), "comments": comments}

    def insert_comment(self, number: int, author: str, body: str, internal: bool, at: str) -> None:
        row = (number, author, mask_cards(body.strip()), internal, at)
        self.db.execute("insert into comments values (?, ?, ?, ?, ?)", row)

    def insert_ticket(self, **fields: object) -> int:
        query = f"insert into tickets({', '.join(fields)}) values ({', '.join('?' * len(fields))}) returning id"
        return int(self.db.execute(query, tuple(fields.values())).fetchone()[0])

    def update(self, ticket: Json, **fields: object) -> None:
        columns = "".join(f"{name} = ?, " for name in fields)
        self.db.execute(
            f"update tickets set {columns}version = version + 1 where id = ?", (*fields.values(), ticket["id"])
        )

    def create(self, subject: str, requester: str, body: str, priority: str, at: str) -> int:
        number = self.insert_ticket(
            subject=subject, requester=requester, status="new", priority=priority, created_at=at
        )
        self.insert_comment(number, requester, body, False, at)
        return number

    def comment(self, ticket: Json, author: str, body: str, internal: bool, at: str) -> None:
        refuse_closed(ticket)
        self.insert_comment(ticket["id"], author, body, internal, at)
        wakes = ["new"] if self.is_staff(author) else ["pending", "resolved"]
        self.update(ticket, status="open" if not internal and ticket["status"] in wakes else ticket["status"])

    def change(self, ticket: Json, version: int, changes: Json) -> None:
        refuse_closed(ticket)
        if version != ticket["version"]:
            raise Refusal(409, "stale_version")
        after = ticket | changes
        if after["status"] != ticket["status"]:
            if after["status"] not in MOVES[ticket["status"]]:
                raise Refusal(409, "bad_transition")
            if after["status"] == "resolved" and not after["assignee"]:
                raise Refusal(409, "needs_assignee")
        self.update(ticket, **changes)

    def merge(self, duplicate: Json, survivor: Json) -> None:
        refuse_closed(duplicate)
        refuse_closed(survivor)
        if duplicate["requester"] != survivor["requester"]:
            raise Refusal(409, "different_requester")
        self.db.execute("update comments set ticket = ? where ticket = ?", (survivor["id"], duplicate["id"]))
        priority = max(duplicate["priority"], survivor["priority"], key=PRIORITIES.index)
        self.update(survivor, priority=priority, assignee=survivor["assignee"] or duplicate["assignee"])
        self.update(duplicate, status="closed", merged_into=survivor["id"])


def refuse_closed(ticket: Json) -> None:
    if ticket["status"] == "closed":
        raise Refusal(409, "closed")


@contextlib.contextmanager
def transaction(path: str, writing: bool = True, schema: str = "") -> Iterator[Store]:
    """A writer takes the lock before it reads, so that what it checked still holds when it writes."""
    with contextlib.closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
        db.row_factory = sqlite3.Row
        db.executescript(schema)
        db.execute("begin immediate" if writing else "begin")
        yield Store(db)
        db.execute("commit")
