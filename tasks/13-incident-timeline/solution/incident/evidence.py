"""Timeline entries from the release tool, the pager and the chat."""

import html
import json
import re
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any

from .common import INPUTS, Ticket, epoch, read_table

FOLDER = INPUTS / "evidence"
Entries = Iterator[tuple[int, str]]


def deploys(ticket: Ticket) -> Entries:
    for row in read_table(FOLDER / "deploys.csv", ";"):
        if row["Environment"].lower() not in ("prod", "production"):
            continue
        for column, what in (("Started", f"started by {row['Operator']}"), ("Finished", row["Result"].lower())):
            if row[column]:
                moment = datetime.strptime(row[column], "%d.%m.%Y %H:%M:%S").replace(tzinfo=ticket.office)
                yield epoch(moment), f"{row['Service']} {row['Version']} {what}"


def pager() -> Entries:
    pages = json.loads((FOLDER / "pager.json").read_bytes())
    for alert in {alert["id"]: alert for page in pages for alert in page["alerts"]}.values():
        for entry in alert["log"]:
            if entry["type"] in ("triggered", "acknowledged", "escalated", "resolved"):
                who = f" by {entry['agent']['name']}" if entry["agent"]["kind"] == "user" else ""
                yield epoch(datetime.fromisoformat(entry["at"])), f"{alert['title']}: {entry['type']}{who}"


def chat() -> Entries:
    users = json.loads((FOLDER / "chat/users.json").read_bytes())
    names = {user["id"]: user["profile"]["display_name"] or user["profile"]["real_name"] for user in users}

    def readable(markup: re.Match[str]) -> str:
        return f"@{names[markup[1][1:]]}" if markup[1].startswith("@") else markup[1].rpartition("|")[2]

    events = [event for path in FOLDER.glob("chat/*/*.json") for event in json.loads(path.read_bytes())]
    messages: dict[str, Any] = {}
    for event in sorted(events, key=lambda event: Decimal(event["ts"])):
        match event.get("subtype"):
            case "message_changed":
                messages[event["message"]["ts"]]["text"] = event["message"]["text"]
            case "message_deleted":
                del messages[event["deleted_ts"]]
            case _:
                messages[event["ts"]] = event
    for ts, message in messages.items():
        if any(reaction["name"] == "pushpin" for reaction in message.get("reactions", [])):
            text = html.unescape(re.sub(r"<([^>]*)>", readable, message["text"]))
            yield int(Decimal(ts) * 1000), f"{names[message['user']]}: {' '.join(text.split())}"


def notes(ticket: Ticket) -> Iterator[tuple[int, str, str]]:
    for source, entries in (("deploy", deploys(ticket)), ("pager", pager()), ("chat", chat())):
        yield from ((at, source, text) for at, text in entries if ticket.start <= at < ticket.end)
