"""The helpdesk's two webhook formats, and the switchboards' exports."""

import gzip
import random
import time
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from world import DAY, PRIORITIES, START, Support, Ticket

from kit import write, write_csv

NEW_FORMAT_FROM = START + 72 * DAY
END = START + 172 * DAY
OLD_STATUS = {
    "open": "OPEN",
    "pending": "WAIT_CUST",
    "hold": "WAIT_3RD",
    "solved": "RESOLVED",
    "closed": "CLOSED",
    "spam": "JUNK",
    "merged": "DUP",
}
TEXTS = [
    "The nightly export stopped at 40% again and the job page only says \\u201cpending\\u201d. Nothing changed here.",
    "Thanks for the logs. Could you try once more with the proxy switched off, and tell us the time of the attempt?",
    "Same symptoms as last month.\\nSingle sign-on sends people back to the login page, but only on the second try.",
]


def old_line(ticket: Ticket, account: str, event: tuple[int, str, str, int]) -> str:
    at, kind, value, who = event
    if kind == "created":
        rest = f'"NEW","acct":"{account}","val":"P{PRIORITIES.index(value) + 1}","text":"{TEXTS[at % 3]}"'
    elif kind == "comment":
        rest = f'"{"REPLY" if value == "public" else "NOTE"}","text":"{TEXTS[at % 3]}"'
    elif kind == "priority":
        rest = f'"PRIO","val":"P{PRIORITIES.index(value) + 1}"'
    else:
        rest = f'"STATUS","val":"{OLD_STATUS[value]}"' if kind == "status" else f'"ASSIGN","val":"{value}"'
    return f'{{"ts":{at}000,"tkt":"HD-{ticket.number}","by":"{who}","ev":{rest}}}\n'


def new_line(ticket: Ticket, account: str, event: tuple[int, str, str, int]) -> str:
    at, kind, value, who = event
    if kind == "created":
        rest = f'"ticket.created","data":{{"account":"{account}","priority":"{value}","body":"{TEXTS[at % 3]}"}}'
    elif kind == "comment":
        rest = f'"comment.added","data":{{"public":{str(value == "public").lower()},"body":"{TEXTS[at % 3]}"}}'
    else:
        rest = f'"ticket.updated","data":{{"field":"{kind}","value":"{value}"}}'
    hours, suffix = [(0, "Z"), (-5, "-05:00"), (0, "Z"), (3, "+03:00")][who % 4]
    stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at + hours * 3600)) + suffix
    return f'{{"v":2,"occurred_at":"{stamp}","ticket":{{"id":{ticket.number}}},"actor":{{"id":{who}}},"type":{rest}}}\n'


def write_events(folder: Path, tickets: list[Ticket], rng: random.Random) -> None:
    deliveries = []
    for ticket in tickets:
        account = ticket.account.lower() if ticket.number % 9 == 0 else ticket.account
        for event in ticket.events:
            if (at := event[0]) < END:
                line = (old_line if at < NEW_FORMAT_FROM else new_line)(ticket, account, event)
                luck, late = rng.random(), at + int(rng.random() * 30_000)
                deliveries.append((late if luck < 0.05 else at, line))
                if luck > 0.98:
                    deliveries.append((late, line))
                elif luck > 0.9795:
                    deliveries.append((at - 1, line[: len(line) // 2] + "\n"))
    months = defaultdict(list)
    for at, line in sorted(deliveries):
        months[time.gmtime(at).tm_mon].append(line)
    for month, lines in months.items():
        data, path = "".join(lines).encode(), folder / f"events-2024-{month:02}.jsonl"
        if month == max(months):
            write(path, data)
        else:
            write(path.with_suffix(".jsonl.gz"), gzip.compress(data, 1, mtime=0))


def write_calls(folder: Path, support: Support, rng: random.Random) -> None:
    rows = defaultdict(list)
    for call in sorted(support.calls, key=lambda call: call.at):
        desk = rng.choice(support.desks)
        local = datetime.fromtimestamp(call.at, ZoneInfo(desk.zone))
        started = f"{local:%m/%d/%Y %I:%M:%S %p}" if desk.zone.startswith("America") else f"{local:%d/%m/%Y %H:%M:%S}"
        talk = f"{call.seconds // 60}:{call.seconds % 60:02}" if call.seconds < 3600 else "1:00:05"
        outcome = "ANSWERED" if call.answered else rng.choice(["VOICEMAIL", "NO ANSWER"])
        row = [started, "OUT" if call.outbound else "IN", call.person.extension, outcome, talk]
        rows[desk.name].append([*row, rng.choice(["{}", "#{}", "HD-{}", "re hd {}, callback"]).format(call.ticket)])
        if rng.random() < 0.05:
            rows[desk.name].append(
                [started, "OUT", support.agents[0].extension, "ANSWERED", "2:10", rng.choice(["", "#77"])]
            )
    for desk in support.desks:
        shape = "MM/DD/YYYY" if desk.zone.startswith("America") else "DD/MM/YYYY"
        header = [f"Started ({shape})", "Direction", "Ext", "Outcome", "Talk time", "Reference"]
        write_csv(folder / f"{desk.name}.csv", header, rows[desk.name], lineterminator="\r\n")
