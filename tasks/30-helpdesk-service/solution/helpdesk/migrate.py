"""Reads a TicketBox export."""

import re
import sqlite3
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from xml.etree import ElementTree

from helpdesk.store import SCHEMA, Store, transaction
from helpdesk.text import from_html, stamp

STATUSES = {
    "unread": "new",
    "in progress": "open",
    "escalated": "open",
    "waiting on customer": "pending",
    "waiting on supplier": "pending",
    "fixed": "resolved",
    "closed": "closed",
    "abandoned": "closed",
}
PRIORITIES = {"drop everything": "urgent", "important": "high", "routine": "normal", "whenever": "low", "": "normal"}
SERVER_CLOCK = timezone(timedelta(hours=2))


def when(value: int | str) -> str:
    if isinstance(value, int):
        return stamp(datetime.fromtimestamp(value // 1000 if value > 10**11 else value, UTC))
    time = datetime.fromisoformat(re.sub(r"^(\d\d)[./](\d\d)[./](\d{4})", r"\3-\2-\1", value))
    return stamp(time if time.tzinfo else time.replace(tzinfo=SERVER_CLOCK))


def body(text: str | bytes, form: str) -> str:
    text = text.decode("cp1252") if isinstance(text, bytes) else text
    return from_html(text) if form == "h" else text


class Migration:
    def __init__(self, store: Store, old: sqlite3.Connection) -> None:
        self.store, self.old = store, old
        self.users = {row["uid"]: row for row in old.execute("select * from tb_user")}

    def address(self, uid: int) -> str:
        user = self.users[uid]
        while user["same_as"]:
            user = self.users[user["same_as"]]
        return str(user["email"]).strip().lower()

    def ticket(self, number: int, subject: str, uid: int, owner: int, state: str, urgency: str, at: int | str) -> None:
        status, priority = STATUSES[state.lower()], PRIORITIES[urgency.lower()]
        if state.lower() == "escalated" and priority != "urgent":
            priority = "high"
        assigned = owner and (status in ("resolved", "closed") or not self.users[owner]["left_on"])
        self.store.insert_ticket(
            id=number,
            subject=subject,
            requester=self.address(uid),
            assignee=self.address(owner) if assigned else None,
            status=status,
            priority=priority,
            created_at=when(at),
        )

    def database(self) -> None:
        for uid, user in self.users.items():
            if user["role"] == "A":
                person = (self.address(uid), user["fullname"], not user["left_on"])
                self.store.db.execute("insert into staff values (?, ?, ?)", person)
        labels = {(row["field"], row["code"]): row["label"] for row in self.old.execute("select * from tb_code")}
        for case in self.old.execute("select * from tb_case where not deleted"):
            state, urgency = labels["st", case["st"]], labels.get(("pri", case["pri"]), "")
            self.ticket(case["cid"], case["subj"], case["uid"], case["owner"], state, urgency, case["opened"])
        posts = self.old.execute("select tb_post.* from tb_post join tb_case using (cid) where not deleted").fetchall()
        edits = sorted((post for post in posts if post["replaces"]), key=lambda post: when(post["at"]))
        latest = {post["replaces"]: post for post in edits}
        for post in posts:
            if post["kind"] != "S" and not post["replaces"]:
                last = latest.get(post["pid"], post)
                text = body(last["txt"], last["fmt"])
                self.store.insert_comment(
                    post["cid"], self.address(post["uid"]), text, post["kind"] == "N", when(post["at"])
                )

    def archive(self, path: Path) -> None:
        for case in ElementTree.parse(path).getroot():
            number = int(case.attrib["no"])
            if self.old.execute("select 1 from tb_case where cid = ?", (number,)).fetchone():
                continue
            uids = {child.tag: int(child.get("uid", 0)) for child in case}
            subject, state, urgency = case.findtext("subject", ""), case.attrib["state"], case.get("priority", "")
            self.ticket(number, subject, uids["customer"], uids.get("owner", 0), state, urgency, case.attrib["opened"])
            for post in case:
                if post.tag in ("reply", "note"):
                    author, text = self.address(int(post.attrib["uid"])), body(post.text or "", post.attrib["fmt"])
                    self.store.insert_comment(number, author, text, post.tag == "note", when(post.attrib["at"]))


def run(db: Path, export: Path) -> None:
    old = sqlite3.connect(f"{(export / 'ticketbox.db').resolve().as_uri()}?mode=ro", uri=True)
    old.row_factory = sqlite3.Row
    db.parent.mkdir(parents=True, exist_ok=True)
    with transaction(str(db), schema=SCHEMA) as store:
        migration = Migration(store, old)
        migration.database()
        for path in sorted(export.glob("archive/*.xml")):
            migration.archive(path)
