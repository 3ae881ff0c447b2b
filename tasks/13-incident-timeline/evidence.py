"""The deploy history, the pager's export and the chat. Each writer returns the notes that belong in the timeline."""

import random
from collections import defaultdict
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from world import HOUR, MINUTE, PERIOD, ZONES, Plan, address, moment

from kit import csv_text, write, write_json

Note = tuple[int, str, str]
# Real name and display name.
STAFF = [("Noor Haddad", "noor"), ("Tomás Weil", ""), ("Priya Nair", "priya.n"), ("Ole Sand", "ole"), ("Kit Amadi", "")]
# As exported, and as it should read.
REMARKS = [
    ("checkout errors &gt; {n}% &amp; rising", "checkout errors > {n}% & rising"),
    ("<@{user}> can you take the database?", "@{name} can you take the database?"),
    ("see <https://graphs.example.com/d/{n}|the pool graph>, it is flat", "see the pool graph, it is flat"),
    ("status page: <https://status.example.com/i/{n}>", "status page: https://status.example.com/i/{n}"),
    ("<mailto:{email}|{email}> says she was charged twice", "[email] says she was charged twice"),
    ("plan:\n  1. drain\n  2. restart {n} workers", "plan: 1. drain 2. restart {n} workers"),
    ("the page shows &lt;none&gt; for {n} seats", "the page shows <none> for {n} seats"),
]


def deploys(folder: Path, plan: Plan, rng: random.Random) -> list[Note]:
    def local(at: int) -> str:
        return f"{moment(at).astimezone(ZoneInfo(plan.office_zone)):%d.%m.%Y %H:%M:%S}"

    starts = [plan.start - 61_000, plan.troubles[0].start - 6 * MINUTE, plan.troubles[1].end - 4 * MINUTE]
    starts += [plan.start + 1000 * rng.randrange(1, 20_000) for _ in range(9)]
    starts += [plan.start + rng.choice([-1, 1]) * 1000 * rng.randrange(30_000, 400_000) for _ in range(40)]
    rows, notes = [], []
    for index, began in enumerate(starts):
        service, version = rng.choice(["checkout", "seats", "mailer"]), f"4.{rng.randint(1, 30)}.{index}"
        place = ["prod", "Production", "PROD", "production", "staging", "preprod"][index % 6]
        email = index % 2 == 0
        operator = address(rng) if email else rng.choice(STAFF)[0]
        ended = began + 1000 * rng.randint(90, 400)
        result = "" if index == 3 else rng.choice(["Succeeded", "FAILED", "Rolled back"])
        rows.append((began, [service, version, place, operator, local(began), local(ended) if result else "", result]))
        if index % 6 < 4:
            notes.append((began, "deploy", f"{service} {version} started by {'[email]' if email else operator}"))
            if result:
                notes.append((ended, "deploy", f"{service} {version} {result.lower()}"))
    header = ["Service", "Version", "Environment", "Operator", "Started", "Finished", "Result"]
    table = csv_text(header, (row for _, row in sorted(rows)), delimiter=";", lineterminator="\r\n")
    write(folder / "deploys.csv", "\ufeff" + table)
    return notes


def pager(folder: Path, plan: Plan, rng: random.Random) -> list[Note]:
    alerts, notes = [], []
    starts = [plan.start - 30 * HOUR, plan.start - 3 * MINUTE, *(trouble.start for trouble in plan.troubles)]
    for index, at in enumerate(starts):
        title = f"{rng.choice(['Checkout errors', 'Pool saturation', 'Slow answers'])} above {rng.randint(5, 40)}%"
        log = []
        for kind in ["triggered", "notified", *["escalated"] * (index % 2), "acknowledged", "annotated", "resolved"]:
            at += 1000 * rng.randint(25, 170)
            person = kind in ("acknowledged", "annotated") or (kind == "resolved" and index % 3 > 0)
            agent = {"kind": "user", "name": rng.choice(STAFF)[0]} if person else {"kind": "service", "name": "Vigil"}
            stamp = moment(at).astimezone(ZoneInfo(rng.choice(ZONES) if person else "UTC")).isoformat()
            log.append({"type": kind, "at": stamp.replace("+00:00", "Z"), "agent": agent})
            if kind not in ("notified", "annotated"):
                notes.append((at, "pager", f"{title}: {kind}" + (f" by {agent['name']}" if person else "")))
        alerts.append({"id": f"P{rng.randint(100, 999)}{index}", "title": title, "log": log[::-1]})
    write_json(folder / "pager.json", [{"page": 1, "alerts": alerts[:5]}, {"page": 2, "alerts": alerts[4:]}])
    return notes


def chat(folder: Path, plan: Plan, rng: random.Random) -> list[Note]:
    people = {f"U{number:05X}": person for number, person in zip(rng.sample(range(2**20), 5), STAFF, strict=True)}
    names = {user: display or real for user, (real, display) in people.items()}
    users = [{"id": user, "profile": {"real_name": r, "display_name": d}} for user, (r, d) in people.items()]
    write_json(folder / "chat/users.json", users)
    days: dict[str, list[dict[str, Any]]] = defaultdict(list)
    notes = []

    def post(at: int, **fields: object) -> str:
        ts = f"{at // 1000}.{at % 1000:03}{rng.randint(100, 899)}"
        days[f"{moment(at):%Y-%m-%d}"].append({"type": "message", "ts": ts, **fields})
        return ts

    def remark(index: int) -> list[str]:
        user = rng.choice(list(names))
        values = {"n": rng.randint(5, 60), "user": user, "name": names[user], "email": address(rng)}
        return [form.format(**values) for form in REMARKS[index % len(REMARKS)]]

    for index in range(120):
        at = plan.start + rng.randrange(PERIOD) - (PERIOD + HOUR if index % 40 == 39 else 0)
        user, (text, shown) = rng.choice(list(names)), remark(index)
        marks = [*["eyes"] * (index % 2), *["pushpin"] * (index % 3 == 0)]
        reactions = {"reactions": [{"name": mark, "count": 1} for mark in marks]} if marks else {}
        ts = post(at, user=user, text=text, **reactions)
        for delay in (MINUTE, 7 * HOUR)[: {1: 1, 2: 2}.get(index % 8, 0)]:
            text, shown = remark(rng.randrange(len(REMARKS)))
            post(at + delay, subtype="message_changed", message={"ts": ts, "user": user, "text": text})
        if index % 11 == 5:
            post(at + 8 * HOUR, subtype="message_deleted", deleted_ts=ts)
        elif "pushpin" in marks:
            notes.append((at, "chat", f"{names[user]}: {shown}"))
    for day, messages in days.items():
        write_json(folder / f"chat/incident/{day}.json", sorted(messages, key=lambda message: message["ts"]))
    return notes


def write_evidence(folder: Path, plan: Plan) -> list[Note]:
    rng = random.Random(f"{plan.seed} evidence")
    notes = [note for source in (deploys, pager, chat) for note in source(folder, plan, rng)]
    return [note for note in notes if plan.start <= note[0] < plan.start + PERIOD]
