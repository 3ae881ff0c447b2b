"""One office's database at version 1; then the mailers' exports and another office's at version 2."""

import contextlib
import functools
import random
import sqlite3
from dataclasses import dataclass
from datetime import timedelta, timezone
from pathlib import Path

from legacy import SCHEMA, Legacy
from world import SHARED, Builder, Event, Office, Tables

from kit import write, write_csv, write_jsonl

HERE = Path(__file__).parent
V2 = (HERE / "given/inputs/schema-v2.sql").read_text()
V3 = (HERE / "papers/2/schema-v3.sql").read_text()
COMMON = """
CREATE TABLE users (id INTEGER PRIMARY KEY, login TEXT NOT NULL UNIQUE);
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE billing_invoices (
  id INTEGER PRIMARY KEY AUTOINCREMENT, deal_id INTEGER NOT NULL REFERENCES deals (id) ON DELETE CASCADE, cents INTEGER
);
CREATE TABLE billing_reprints (deal_id INTEGER, old_title TEXT);
CREATE VIEW billing_totals AS
  SELECT deals.id, title, sum(cents) AS cents FROM deals JOIN billing_invoices ON deal_id = deals.id GROUP BY deals.id;
CREATE INDEX billing_titles_{year} ON deals (title);
CREATE TRIGGER billing_retitled_{year} AFTER UPDATE OF title ON deals
  BEGIN INSERT INTO billing_reprints VALUES (old.id, old.title); END;
"""
OLD_EVENTS = {
    "subscribed": "OPTIN",
    "unsubscribed": "OPTOUT",
    "complained": "ABUSE",
    "opened": "OPEN",
    "bounced": "NDR",
}


@dataclass
class Truth:
    office: Office
    nordic: Office
    unmapped: dict[int, str]
    """Deals with a stage that the map lacks, and a stage that would be right."""


def write_database(path: Path, office: Office, version: int, tables: Tables, rng: random.Random) -> None:
    minutes = int(office.utc_offset.total_seconds()) // 60
    offset = f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
    won = [deal["id"] for deal in office.v2["deals"] if deal["stage"] == "won"]
    tables = tables | {
        "users": [{"id": number, "login": login} for login, number in office.users.items()],
        "settings": [{"name": "currency", "value": office.currency}, {"name": "utc_offset", "value": offset}],
        "billing_invoices": [{"deal_id": deal, "cents": rng.randint(100, 90_000) * 10} for deal in won * 2],
    }
    counters = office.issued | {"customers": office.issued["contacts"], "notes": office.issued["activities"]}
    path.parent.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript((SCHEMA if version == 1 else V2) + COMMON.format(year=rng.randint(2005, 2024)))
        for name, rows in tables.items():
            columns = list(rows[0])
            insert = f"INSERT INTO {name} ({', '.join(columns)}) VALUES (:{', :'.join(columns)})"
            database.executemany(insert, rows)
        for name, highest in counters.items():
            database.execute("UPDATE sqlite_sequence SET seq = ? WHERE name = ?", (highest, name))
        database.execute(f"PRAGMA user_version = {version}")
        database.commit()


def write_mailers(folder: Path, events: list[Event], rng: random.Random) -> None:
    old, new = [], []
    for event in rng.sample(events, len(events)):
        address = rng.choice([event.address, event.address, event.address.title()])
        if event.time.year < 2020 or (event.time.year == 2020 and rng.random() < 0.5):
            old.append((f"{event.time:%d.%m.%Y %H:%M:%S}", OLD_EVENTS[event.kind], address))
        else:
            zone = timezone(timedelta(hours=rng.choice([-8, 0, 2])))
            new.append(
                {"type": event.kind, "at": event.time.astimezone(zone).isoformat(), "member": {"email": address}}
            )
    write_csv(folder / "old-provider.csv", ["Time", "Event", "Recipient"], old, delimiter=";")
    write_jsonl(folder / "new-provider.jsonl", new)


@functools.cache
def offices(seed: int, edge: bool) -> Truth:
    office = Builder("west", seed, 150 if edge else 1000).build()
    unmapped = {deal["id"]: "Signed" for deal in office.v2["deals"] if deal["stage"] == "won"} if edge else {}
    return Truth(office, Builder("nordic", seed, 100 if edge else 400).build(), dict(sorted(unmapped.items())[-3:]))


def generate(out: Path, seed: int, stage: int, edge: bool) -> Truth:
    truth, rng = offices(seed, edge), random.Random(f"{seed} {stage}")
    if stage == 1:
        tables = Legacy(truth.office, seed).tables()
        for deal in tables["deals"]:
            if deal["id"] in truth.unmapped:
                deal["stage"] = rng.choice(["Won (verbal)", "Gewonnen"])
        write_database(out / "data/crm.db", truth.office, 1, tables, rng)
        write_csv(out / "inputs/leavers.csv", ["login", "taken_over_by"], sorted(truth.office.leavers.items()))
    else:
        write_database(out / "data/nordic.db", truth.nordic, 2, truth.nordic.v2, rng)
        write_mailers(out / "inputs/mailer", truth.office.events + truth.nordic.events, rng)
        write(out / "inputs/shared-mailboxes.txt", "".join(f"{local}\n" for local in SHARED))
    return truth
