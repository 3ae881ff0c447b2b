"""Turns the gateway's bundles into tickets and comments."""

import email
import json
import re
import tarfile
from collections.abc import Iterator
from email.header import decode_header, make_header
from email.message import Message
from email.utils import parseaddr, parsedate_to_datetime
from pathlib import Path

from helpdesk.store import Json, Store, transaction
from helpdesk.text import from_html, stamp

CONTACT_FORM = "forms@larkfield.example.com"
TAG = re.compile(r"\[#(\d+)\]")
HISTORY = re.compile(r".*Please type your reply above this line.*|On .*wrote:|-----Original Message-----|--")


def quarantined(folder: Path) -> set[str]:
    held, released = set(), set()
    for path in folder.glob("filter.log"):
        log = path.read_text()
        held.update(re.findall(r"(\w+): action=quarantine", log))
        released.update(re.findall(r"released (\w+)", log))
    for path in folder.glob("filter.jsonl"):
        for event in map(json.loads, path.read_text().splitlines()):
            if event["type"] == "scan" and event["verdict"]["disposition"] == "quarantined":
                held.add(event["queue_id"])
            elif event.get("op") == "release":
                released.update(event["queue_ids"])
    return held - released


def deliveries(folder: Path) -> Iterator[tuple[str, bytes]]:
    for path in sorted(folder.glob("*.tar.gz")):
        with tarfile.open(path) as bundle:
            for member in bundle:
                if file := bundle.extractfile(member):
                    yield Path(member.name).stem, file.read()


def header(message: Message, name: str) -> str:
    return str(message.get(name, "")).strip()


def address(message: Message, name: str) -> str:
    return parseaddr(header(message, name))[1].lower()


def children(message: Message) -> list[Message]:
    return [part for part in message.get_payload() if isinstance(part, Message)]


def parts(message: Message) -> list[Message]:
    """Unlike `walk`, this does not look inside attached emails."""
    if message.get_content_maintype() != "multipart":
        return [message]
    return [part for child in children(message) for part in parts(child)]


def unwrapped(store: Store, message: Message) -> Message:
    attached = [part for part in parts(message) if part.get_content_type() == "message/rfc822"]
    return children(attached[0])[0] if attached and store.is_staff(address(message, "From")) else message


def sent_at(message: Message) -> str:
    try:
        return stamp(parsedate_to_datetime(header(message, "Date")))
    except ValueError:
        return ""


def decoded(part: Message) -> str:
    data = part.get_payload(decode=True)
    assert isinstance(data, bytes)
    try:
        return data.decode(part.get_content_charset("utf-8"), "replace")
    except LookupError:
        return data.decode("latin-1")


def body(message: Message) -> str:
    inline = {p.get_content_type(): p for p in reversed(parts(message)) if p.get_content_disposition() != "attachment"}
    text = ""
    if "text/plain" in inline:
        text = decoded(inline["text/plain"])
    elif "text/html" in inline:
        text = from_html(decoded(inline["text/html"]))
    kept = []
    for line in text.splitlines():
        if HISTORY.fullmatch(line.strip()):
            break
        kept.append(line)
    return "\n".join(kept).strip() or "(no text)"


def ticket_of(store: Store, message_id: str) -> int | None:
    row = store.db.execute("select ticket from emails where message_id = ?", (message_id,)).fetchone()
    return int(row[0]) if row else None


def thread(store: Store, message: Message, subject: str) -> Json | None:
    parents = [header(message, "In-Reply-To"), *reversed(header(message, "References").split())]
    for number in [*(ticket_of(store, parent) for parent in parents), *map(int, TAG.findall(subject))]:
        if number and (ticket := store.find(number)):
            while ticket and ticket["merged_into"]:
                ticket = store.find(ticket["merged_into"])
            return ticket
    return None


def take(store: Store, message: Message, at: str) -> str:
    writer, message_id = address(message, "From"), header(message, "Message-ID")
    if not (at and message_id and "@" in writer):
        return "rejected"
    if header(message, "Auto-Submitted").lower() not in ("", "no") or header(message, "Precedence").lower() in (
        "bulk",
        "junk",
    ):
        return "automatic"
    if ticket_of(store, message_id):
        return "duplicate"
    if writer == CONTACT_FORM:
        writer = address(message, "Reply-To")
    subject = str(make_header(decode_header(header(message, "Subject"))))
    ticket = thread(store, message, subject)
    if ticket and ticket["status"] != "closed" and (writer == ticket["requester"] or store.is_staff(writer)):
        store.comment(ticket, writer, body(message), False, at)
        number, outcome = ticket["id"], "appended"
    else:
        subject = " ".join(re.sub(r"(?i)^(\s*(re|fwd?|aw):)+", "", TAG.sub("", subject)).split()) or "(no subject)"
        high = header(message, "X-Priority").startswith(("1", "2")) or header(message, "Importance").lower() == "high"
        number, outcome = store.create(subject, writer, body(message), "high" if high else "normal", at), "created"
    store.db.execute("insert into emails values (?, ?)", (message_id, number))
    return outcome


def run(db: str, folder: Path) -> dict[str, int]:
    counts = dict.fromkeys(["created", "appended", "duplicate", "automatic", "spam", "rejected"], 0)
    spam, queue = quarantined(folder), []
    with transaction(db) as store:
        for queue_id, data in deliveries(folder):
            if queue_id in spam:
                counts["spam"] += 1
            else:
                message = unwrapped(store, email.message_from_bytes(data))
                queue.append((sent_at(message), message))
        for at, message in sorted(queue, key=lambda entry: entry[0]):
            counts[take(store, message, at)] += 1
    return counts
