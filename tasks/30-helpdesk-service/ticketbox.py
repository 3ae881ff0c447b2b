"""Renders the desk as a TicketBox export."""

import html
import sqlite3
from collections import defaultdict
from datetime import datetime, timedelta
from xml.sax.saxutils import escape

from world import Person, Ticket, World

SCHEMA = """
create table tb_user(uid integer primary key, email text, fullname text, role text, same_as integer, left_on text);
create table tb_code(code integer, field text, label text);
create table tb_case(cid integer primary key, subj text, uid integer, owner integer, st integer, pri integer, opened,
    deleted integer);
create table tb_post(pid integer primary key, cid integer, uid integer, kind text, fmt text, txt, at, replaces integer);
"""
STATES = {
    "new": ["Unread"],
    "open": ["In progress"],
    "pending": ["Waiting on customer", "Waiting on supplier"],
    "resolved": ["Fixed"],
    "closed": ["Closed", "Abandoned"],
}
URGENCY = {"urgent": "Drop everything", "high": "Important", "normal": "Routine", "low": "Whenever"}
SERVER_CLOCK = timedelta(hours=2)


def rich(text: str, paragraphs: bool) -> str:
    lines = [html.escape(line).replace("£", "&pound;").replace("order", "<b>order</b>") for line in text.split("\n")]
    return "".join(f"<p>{line}</p>" for line in lines) if paragraphs else "<br>".join(lines)


class Export:
    def __init__(self, world: World) -> None:
        self.world, self.rng = world, world.rng
        self.db = sqlite3.connect(":memory:")
        self.db.executescript(SCHEMA)
        self.accounts: dict[Person, list[int]] = {}
        self.codes: dict[str | None, int] = {}
        self.posts: list[tuple[object, ...]] = []

    def files(self) -> dict[str, bytes]:
        self._people()
        states = ["Escalated", *(label for labels in STATES.values() for label in labels)]
        for column, labels in (("st", states), ("pri", list(URGENCY.values()))):
            for code, label in enumerate(self.rng.sample(labels, len(labels)), 1):
                self.codes[label] = code
                self.db.execute("insert into tb_code values (?, ?, ?)", (code, column, label))
        desk = self.world.desk
        archive: dict[str, list[str]] = defaultdict(list)
        for position, number in enumerate(range(min(desk), max(desk) + 1)):
            old = position < len(desk) // 3
            ticket = desk.get(number)
            if ticket is None:
                before = desk[number - 1]
                ticket = Ticket(number, "test, please ignore", before.requester, before.created, before.comments[:1])
                ticket.status = "closed"
            restored = old and (position % 15 == 0 or number not in desk)
            if old:
                half = f"{ticket.created.year}-h{1 + (ticket.created.month > 6)}"
                archive[half].append(self._archived(ticket, stale=restored))
            if restored or not old:
                self._case(ticket, deleted=number not in desk)
        self.db.executemany("insert into tb_post values (?, ?, ?, ?, ?, ?, ?, ?)", self.posts)
        self.db.commit()
        files = {"ticketbox.db": self.db.serialize()}
        for half, cases in archive.items():
            text = f'<?xml version="1.0" encoding="UTF-8"?>\n<archive>\n{"".join(cases)}</archive>\n'
            files[f"archive/{half}.xml"] = text.encode()
        return files

    def _people(self) -> None:
        world = self.world
        uids = iter(self.rng.sample(range(1, 2000), 1999))
        for index, person in enumerate(world.staff + world.customers):
            staff = person in world.staff
            typed = self.rng.choice([person.email, person.email, person.email.title(), f" {person.email.upper()} "])
            own = self.accounts[person] = [next(uids)]
            rows = [(own[0], typed, person.name, "A" if staff else "C", None, None if person.active else "2025-05-30")]
            spares: list[tuple[object, ...]] = []
            for spare in range(0 if staff or index % 6 else 1 + (index % 12 == 0)):
                own.append(next(uids))
                spares.append((own[-1], person.email.replace("@", f"{spare + 2}@"), person.name, "C", own[-2], None))
            self.db.executemany("insert into tb_user values (?, ?, ?, ?, ?, ?)", [*rows, *spares])

    def _uid(self, person: Person) -> int:
        return self.rng.choice(self.accounts[person])

    def _time(self, time: datetime) -> int | str:
        seconds, local = int(time.timestamp()), time + SERVER_CLOCK
        forms: list[int | str] = [seconds, seconds * 1000, f"{local:%Y-%m-%d %H:%M:%S}", f"{local:%d/%m/%Y %H:%M:%S}"]
        forms.append(f"{time + timedelta(hours=1):%Y-%m-%dT%H:%M:%S}+01:00")
        return self.rng.choice(forms)

    def _case(self, ticket: Ticket, deleted: bool) -> None:
        rng = self.rng
        state = rng.choice(STATES[ticket.status])
        urgency = None if ticket.priority == "normal" and rng.random() < 0.2 else URGENCY[ticket.priority]
        if ticket.status == "open" and ticket.priority in ("high", "urgent") and rng.random() < 0.5:
            state = "Escalated"
            urgency = rng.choice(["Routine", "Whenever"]) if ticket.priority == "high" else urgency
        owner = self._uid(ticket.assignee) if ticket.assignee else rng.choice([None, 0])
        if not ticket.assignee and ticket.status in ("open", "pending") and rng.random() < 0.5:
            owner = self._uid(rng.choice(self.world.leavers))
        who = self._uid(ticket.requester)
        codes = self.codes[state], self.codes.get(urgency)
        row = (ticket.id, ticket.subject, who, owner, *codes, self._time(ticket.created), deleted)
        self.db.execute("insert into tb_case values (?, ?, ?, ?, ?, ?, ?, ?)", row)
        for comment in rng.sample(ticket.comments, len(ticket.comments)):
            kind, original = "N" if comment.internal else "R", len(self.posts) + 1
            drafts = ["Will look into it", "Will look into this today"][: rng.choices([0, 1, 2], [20, 1, 1])[0]]
            for edit, text in enumerate([*drafts, comment.text.typed]):
                at = comment.at + timedelta(minutes=edit * 7)
                self._post(ticket.id, self._uid(comment.author), kind, text, at, original if edit else None)
        if rng.random() < 0.4:
            self._post(ticket.id, 0, "S", f"State set to {state}", ticket.created + timedelta(seconds=5), None)

    def _post(self, case: int, uid: int, kind: str, text: str, at: datetime, replaces: int | None) -> None:
        forms: list[tuple[str, str | bytes]] = [("t", text), ("t", f"{text}\n".encode("cp1252"))]
        forms.append(("h", rich(text, self.rng.random() < 0.5)))
        self.posts.append((len(self.posts) + 1, case, uid, kind, *self.rng.choice(forms), self._time(at), replaces))

    def _archived(self, ticket: Ticket, stale: bool) -> str:
        def when(time: datetime) -> str:
            return f"{time + SERVER_CLOCK:%d.%m.%Y %H:%M:%S}"

        urgency = (
            "" if ticket.priority == "normal" and ticket.id % 2 else f' priority="{URGENCY[ticket.priority].upper()}"'
        )
        state = self.rng.choice(STATES["closed"]).upper()
        lines = [
            f'<case no="{ticket.id}" state="{state}"{urgency} opened="{when(ticket.created)}">',
            f"  <subject>{escape(ticket.subject)}</subject>",
            f'  <customer uid="{self._uid(ticket.requester)}"/>',
        ]
        if ticket.assignee:
            lines.append(f'  <owner uid="{self._uid(ticket.assignee)}"/>')
        for comment in ticket.comments[: 1 if stale else None]:
            tag, form = "note" if comment.internal else "reply", self.rng.choice("th")
            text = rich(comment.text.typed, paragraphs=False) if form == "h" else comment.text.typed
            attributes = f'uid="{self._uid(comment.author)}" at="{when(comment.at)}" fmt="{form}"'
            lines.append(f"  <{tag} {attributes}>{escape(text)}</{tag}>")
        lines.append(f'  <system at="{when(ticket.created + timedelta(days=90))}">Archived</system>')
        return "\n".join([*lines, "</case>\n"])
