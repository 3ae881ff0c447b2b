"""Writes the year's events as each system's journal. The truth is the ledger on a day in December."""

import contextlib
import gzip
import json
import random
import sqlite3
from collections import defaultdict
from pathlib import Path

from world import CATEGORIES, DATES, HOLIDAYS, WEEKDAYS, Event, Library, Snapshot, build

from kit import write, write_csv, write_json, write_jsonl

NAMES = {"CEN": "Central", "EST": "Eastgate", "HBR": "Harbourside", "RDG": "The Ridge"}
OPS = {"checkout": "CKO", "checkin": "CKI", "drop": "BKD", "renew": "REN", "pay": "PAY", "waive": "WVE"}
# A request's start, and its answer's if accepted and if refused.
SIP = {
    "checkout": ("11YN", "121NNY", "120NNN"),
    "checkin": ("09N", "101YNN", "100NNY"),
    "renew": ("29NN", "301YNN", "300YNN"),
    "pay": ("37", "38Y", "38N"),
}
NEW_YEAR = 1_704_031_200
"""Midnight on the first day, local time, in seconds since 1970."""
WORDS = ["Salt", "Harbour", "Winter", "Glass", "Orchard", "Ember", "River", "Paper", "Lantern", "Thorn", "Atlas"]


def reference_files(inputs: Path, rng: random.Random, library: Library) -> None:
    rules = [
        f"[material.{name}]\n" + "".join(f"{key} = {value}\n" for key, value in terms._asdict().items())
        for name, terms in library.materials.items()
    ]
    rules += [f"[category.{name}]\nextra_days = {a}\nfine_percent = {b}\n" for name, (a, b) in CATEGORIES.items()]
    write(inputs / "loan-rules.toml", "\n".join(rules))
    branches = {
        code: {
            "name": NAMES[code],
            "open": [f"{DATES[weekday]:%a}" for weekday in WEEKDAYS[code]],
            "shut_for_works": [{"first": str(DATES[first]), "last": str(DATES[first + 8])}],
        }
        for code, first in library.works.items()
    }
    write_json(inputs / "branches.json", {"all_shut": [str(DATES[day]) for day in HOLIDAYS], "branches": branches})
    patrons = [
        (one.id, rng.choice([one.category, one.category.title()]), one.cards[-1], " ".join(one.cards[:-1]))
        for one in library.patrons
    ]
    write_csv(inputs / "patrons.csv", ["patron", "category", "card", "earlier_cards"], patrons)
    titles = [(one.id, "The {} {}".format(*rng.sample(WORDS, 2)), one.material, one.price) for one in library.titles]
    copies = [
        (
            copy.barcode,
            copy.title.id,
            None if copy.material == copy.title.material else copy.material,
            None if copy.price == copy.title.price else copy.price,
        )
        for copy in library.copies
    ]
    with contextlib.closing(sqlite3.connect(inputs / "catalogue.db")) as db, db:
        db.execute("create table titles (id integer primary key, title text, material text, price_cents integer)")
        db.execute(
            "create table copies (barcode text primary key, title_id integer, lend_as text, price_cents integer)"
        )
        db.executemany("insert into titles values (?, ?, ?, ?)", titles)
        db.executemany("insert into copies values (?, ?, ?, ?)", copies)


def milliseconds(event: Event) -> int:
    return (NEW_YEAR + event.day * 86400 + event.second) * 1000 + event.second % 997


def kiosk_lines(event: Event, stamp: str, card: str, barcode: str, amount: str, luck: float) -> str:
    start, accepted, refused = SIP[event.action]
    fields = f"BV{amount}|AA{card}|" if amount else f"AA{card}|AB{barcode}|" if card else f"AB{barcode}|"
    fixed = "0100AUD" if amount else ""
    request = f"> {start}{stamp}{fixed}AO{event.branch}|{fields}AY{event.second % 10}|\n"
    lines = f"{request}< {accepted}{stamp}AO{event.branch}|\n"
    if luck < 0.03:
        return lines * 2
    if luck < 0.09:
        # An attempt a minute earlier that was refused, or that never reached the server.
        minute, second = divmod(event.second - 60, 60)
        earlier = f"{stamp[:12]}{minute // 60:02}{minute % 60:02}{second:02}"
        answer = f"< {refused}{earlier}AO{event.branch}|AFPlease try again|\n" if luck < 0.07 else ""
        return request.replace(stamp, earlier) + answer + lines
    return lines + f"> 9900302.00\n< 98YYYYNN030003{stamp}2.00AO{event.branch}|\n" if luck < 0.1 else lines


def journals(folder: Path, rng: random.Random, library: Library) -> None:
    desk: dict[str, list[str]] = defaultdict(lambda: ["date\ttime\top\tcard\tbarcode\tamount\n"])
    kiosk: dict[str, list[str]] = defaultdict(list)
    web = []
    days = [(f"{when:%d/%m/%Y}", f"{when:%Y%m%d}", f"{when:%Y-%m}") for when in DATES]
    for event in library.events:
        if event.action not in OPS:
            continue
        route, luck, patron = rng.random(), rng.random(), event.patron
        card = patron.cards[event.day * len(patron.cards) // 366] if patron else ""
        paid = isinstance(event.subject, int)
        barcode, amount = ("", f"{event.subject / 100:.2f}") if paid else (event.subject.barcode, "")
        slashed, compact, month = days[event.day]
        clock = f"{event.second // 3600:02}:{event.second // 60 % 60:02}:{event.second % 60:02}"
        if event.action == "renew" and patron and route > 0.6:
            attempt = {"ts": milliseconds(event), "patron": patron.id, "item": barcode, "result": "renewed"}
            web.append(json.dumps(attempt) + "\n")
            if luck < 0.1:
                web.append(json.dumps(attempt | {"ts": milliseconds(event) + 4000, "result": "too_soon"}) + "\n")
        elif event.action in SIP and route < 0.35:
            stamp = f"{compact}    {clock.replace(':', '')}"
            kiosk[event.branch].append(kiosk_lines(event, stamp, card, barcode, amount, luck))
        else:
            if event.branch == "RDG":
                card, barcode = card and f"A{card}B", barcode and f"A{barcode}B"
            lines = desk[f"{event.branch}-{month}"]
            lines.append(f"{slashed}\t{clock}\t{OPS[event.action]}\t{card}\t{barcode}\t{amount}\n")
            if card and luck < 0.02:
                lines.append(f"{slashed}\t{clock}\tINQ\t{card}\t\t\n")
    for pattern, files in ("desk/{}.tsv.gz", desk), ("kiosk/{}.sip.gz", kiosk):
        for name, lines in files.items():
            write(folder / pattern.format(name), gzip.compress("".join(lines).encode(), 1, mtime=0))
    write(folder / "web/renewals.jsonl", "".join(web))


def statements(path: Path, rng: random.Random, ledger: Snapshot) -> None:
    lines = []
    for patron in sorted(rng.sample([patron for patron, charges in ledger.charges.items() if charges], 12)):
        lines.append(f"STATEMENT FOR {patron} AT CLOSE OF {ledger.as_of}")
        lines += [
            "  On loan  {barcode}  due {due}  renewals {renewals}".format(**loan) for loan in ledger.loans[patron]
        ]
        lines += [
            f"  Fine     {one['barcode']}  on  {one['date']}  ${one['cents'] / 100:.2f}"
            for one in ledger.charges[patron]
        ]
        lines.append(f"  Balance  ${ledger.balance[patron] / 100:.2f}\n")
    write(path, "\n".join(lines))


def hold_files(inputs: Path, library: Library, ledger: Snapshot) -> None:
    records = []
    for event in library.events:
        if event.action not in OPS:
            hold = event.subject
            details = {
                "place": {"patron": hold.patron.id, "title": hold.title.id, "pickup": NAMES[hold.branch]},
                "suspend": {"through": str(DATES[hold.suspended])},
                "cancel": {},
            }
            records.append({"ts": milliseconds(event), "event": event.action, "hold": hold.id, **details[event.action]})
    write_jsonl(inputs / "journals/web/holds.jsonl", records)
    ready = [hold for holds in ledger.holds.values() for hold in holds if hold["state"] == "ready"]
    lines = sorted("{id}  {patron}  {barcode}  until {until}\n".format(**hold) for hold in ready)
    write(inputs / "hold-shelf.txt", f"ALL HOLDS READY AT CLOSE OF {ledger.as_of}\n" + "".join(lines))


def generate(out: Path, seed: int, stage: int, edge: bool) -> Snapshot | None:
    inputs, rng = out / "inputs", random.Random(seed)
    library, midyear, december = build(seed, edge)
    if stage == 2:
        hold_files(inputs, library, midyear)
        return december
    reference_files(inputs, rng, library)
    journals(inputs / "journals", rng, library)
    statements(inputs / "statements.txt", rng, midyear)
    return None
