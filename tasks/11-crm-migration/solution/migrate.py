"""Migrates a CRM database in place, in one transaction."""

import argparse
import csv
import json
import re
import sqlite3
import sys
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

INPUTS = Path("inputs")
SIGNS = {"€": "EUR", "$": "USD", "£": "GBP"}
PARTICLES = {"van", "von", "de", "ter"}
OLD_EVENTS = {"OPTIN": "subscribed", "OPTOUT": "unsubscribed", "ABUSE": "complained"}
CONSENT = {"subscribed": "yes", "unsubscribed": "no", "complained": "no"}

Database = sqlite3.Connection


class Refused(Exception):
    pass


def read_csv(name: str, delimiter: str = ",") -> list[list[str]]:
    with (INPUTS / name).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=delimiter))[1:]


def run_script(database: Database, name: str) -> None:
    """Statement by statement, because `executescript` would commit."""
    statement = ""
    for line in (INPUTS / name).read_text().splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            database.execute(statement)
            statement = ""


def insert(database: Database, table: str, *values: object) -> None:
    database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)


def unserialize(data: bytes, at: int = 0) -> tuple[Any, int]:
    """A PHP value and where it ends. String lengths are in bytes."""
    kind = data[at : at + 1]
    if kind not in (b"s", b"a"):
        end = data.index(b";", at)
        return data[at + 2 : end].decode(), end + 1
    colon = data.index(b":", at + 2)
    size, at = int(data[at + 2 : colon]), colon + 2
    if kind == b"s":
        return data[at : at + size].decode(), at + size + 2
    fields = {}
    for _ in range(size):
        key, at = unserialize(data, at)
        fields[key], at = unserialize(data, at)
    return fields, at + 1


def custom_field(extra: str | None, name: str) -> str | None:
    return (unserialize(extra.encode())[0].get(name) or None) if extra else None


def split_name(name: str) -> tuple[str | None, str]:
    if "," in name:
        family, given = name.split(", ")
    else:
        words = name.split()
        at = next((index for index, word in enumerate(words) if word in PARTICLES), len(words) - 1)
        given, family = " ".join(words[:at]), " ".join(words[at:])
    return re.sub(r"^(Mrs?|Ms|Dr|Prof)\.?( |$)", "", given) or None, family


def money(text: str | None, usual: str) -> tuple[int | None, str | None]:
    match = re.search(r"(\d[\d., ]*)(k?)", text or "", re.IGNORECASE)
    if not text or not match:
        return None, None
    number = re.sub(r"[.,](?=\d{3})| ", "", match[1]).replace(",", ".")
    named = re.search(r"[€$£]|[A-Z]{3}", text.upper())
    return int(Decimal(number) * (100_000 if match[2] else 100)), SIGNS.get(named[0], named[0]) if named else usual


def utc(created: object, offset: str) -> str:
    text = str(created)
    if text.isdigit():
        moment = datetime.fromtimestamp(int(text), UTC)
    elif "/" in text:
        moment = datetime.strptime(text + offset, "%d/%m/%Y %H:%M%z")
    else:
        moment = datetime.fromisoformat(text)
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


class Version2:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.settings = dict(database.execute("SELECT name, value FROM settings"))
        self.users = dict(database.execute("SELECT lower(login), id FROM users"))
        self.leavers = {login.lower(): successor.lower() for login, successor in read_csv("leavers.csv")}
        self.stages = {old.lower(): new for old, new in read_csv("stage-map.csv")}
        self.customers, self.deals, self.notes = (
            database.execute(f"SELECT * FROM {table}").fetchall() for table in ("customers", "deals", "notes")
        )
        self.firms = {row["id"] for row in self.customers if row["kind"].upper() == "C"}
        self.employers = {
            row["id"]: row["parent"] if row["parent"] in self.firms else None
            for row in self.customers
            if row["id"] not in self.firms
        }

    def created(self, row: sqlite3.Row) -> str:
        return utc(row["created"], self.settings["utc_offset"])

    def owner(self, login: str) -> int | None:
        while login in self.leavers:
            login = self.leavers[login]
        return self.users.get(login)

    def links(self, customer: int) -> tuple[int | None, int | None]:
        return customer if customer in self.firms else None, customer if customer in self.employers else None

    def replace_tables(self) -> None:
        database = self.database
        issued = dict(database.execute("SELECT name, seq FROM sqlite_sequence"))
        # Dropping a table takes its indexes and triggers with it, Billing's among them.
        query = "SELECT sql FROM sqlite_schema WHERE tbl_name = 'deals' AND name GLOB 'billing_*'"
        theirs = database.execute(query).fetchall()
        for table in ("customers", "deals", "notes"):
            database.execute(f"DROP TABLE {table}")
        run_script(database, "schema-v2.sql")
        for (definition,) in theirs:
            database.execute(definition)
        sources = {"organisations": "customers", "contacts": "customers", "deals": "deals", "activities": "notes"}
        for new, old in sources.items():
            insert(database, "sqlite_sequence", new, issued.get(old, 0))

    def copy_customers(self) -> None:
        for row in self.customers:
            number, name = row["id"], " ".join(row["name"].split())
            rest = self.owner((row["owner"] or "").lower()), row["deleted"] in (1, "Y", "yes"), self.created(row)
            if number in self.firms:
                insert(self.database, "organisations", number, name, custom_field(row["extra"], "vat"), *rest)
                continue
            title = custom_field(row["extra"], "title")
            insert(self.database, "contacts", number, self.employers[number], *split_name(name), title, *rest)
            addresses = re.findall(r"[\w.+-]+@[\w.-]+\w", (row["emails"] or "").lower())
            for position, address in enumerate(dict.fromkeys(addresses), 1):
                insert(self.database, "contact_emails", number, position, address)

    def copy_deals(self) -> None:
        stages = {row["id"]: self.stages.get((row["stage"] or "").strip().lower()) for row in self.deals}
        if unmapped := [str(number) for number, stage in stages.items() if not stage]:
            raise Refused(f"deals with a stage that is not in stage-map.csv: {', '.join(unmapped)}")
        for row in self.deals:
            firm, contact = self.links(row["customer_id"])
            rest = *money(row["value"], self.settings["currency"]), stages[row["id"]], self.created(row)
            insert(self.database, "deals", row["id"], firm or self.employers.get(contact), contact, row["title"], *rest)

    def copy_notes(self) -> None:
        deals = {row["id"] for row in self.deals}
        for row in self.notes:
            kind, text = row["about"].split(":")
            target = int(text)
            links = (None, None, target if target in deals else None) if kind == "deal" else (*self.links(target), None)
            if any(links):
                author = self.users.get((row["author"] or "").lower())
                insert(self.database, "activities", row["id"], *links, author, row["body"], self.created(row))
            else:
                insert(self.database, "orphaned_notes", row["id"], row["about"], row["body"])


def to_version_2(database: Database) -> None:
    step = Version2(database)
    step.replace_tables()
    step.copy_customers()
    step.copy_deals()
    step.copy_notes()


def duplicates(database: Database, shared: set[str]) -> list[list[int]]:
    """The ids of each person who has several, lowest first."""
    holders: dict[str, int] = {}
    groups: dict[int, set[int]] = {}
    query = "SELECT contact_id, address FROM contact_emails JOIN contacts ON id = contact_id WHERE NOT archived"
    for contact, address in database.execute(query):
        if address.split("@")[0] not in shared and (other := holders.setdefault(address, contact)) != contact:
            joined = groups.get(contact, {contact}) | groups.get(other, {other})
            groups |= dict.fromkeys(joined, joined)
    return [sorted(group) for contact, group in groups.items() if contact == min(group)]


def merge(database: Database, group: list[int]) -> None:
    survivor, everyone = group[0], f"({', '.join(map(str, group))})"
    for column in ("organisation_id", "given_name", "job_title", "owner_id"):
        newest = f"SELECT {column} FROM contacts WHERE id IN {everyone} AND {column} NOT NULL ORDER BY created_at DESC"
        database.execute(f"UPDATE contacts SET {column} = coalesce({column}, ({newest})) WHERE id = {survivor}")
    earliest = f"SELECT min(created_at) FROM contacts WHERE id IN {everyone}"
    database.execute(f"UPDATE contacts SET created_at = ({earliest}) WHERE id = {survivor}")
    emails = f"FROM contact_emails WHERE contact_id IN {everyone}"
    addresses = [address for (address,) in database.execute(f"SELECT address {emails} ORDER BY contact_id, position")]
    database.execute(f"DELETE {emails}")
    for position, address in enumerate(dict.fromkeys(addresses), 1):
        insert(database, "contact_emails", survivor, position, address)
    for table in ("deals", "activities"):
        database.execute(f"UPDATE {table} SET contact_id = {survivor} WHERE contact_id IN {everyone}")
    for other in group[1:]:
        database.execute("DELETE FROM contacts WHERE id = ?", (other,))
        insert(database, "contact_redirects", other, survivor)


def mailer_events() -> Iterator[tuple[str, datetime, str]]:
    for time, kind, address in read_csv("mailer/old-provider.csv", ";"):
        yield address, datetime.strptime(time, "%d.%m.%Y %H:%M:%S").replace(tzinfo=UTC), OLD_EVENTS.get(kind, "")
    for event in map(json.loads, (INPUTS / "mailer/new-provider.jsonl").read_text().splitlines()):
        yield event["member"]["email"], datetime.fromisoformat(event["at"]), event["type"]


def to_version_3(database: Database) -> None:
    run_script(database, "schema-v3.sql")
    shared = set((INPUTS / "shared-mailboxes.txt").read_text().split())
    for group in duplicates(database, shared):
        merge(database, group)
    events: dict[int, list[tuple[bool, datetime, str]]] = defaultdict(list)
    for address, time, kind in mailer_events():
        if kind in CONSENT and address.lower().split("@")[0] not in shared:
            for (contact,) in database.execute(
                "SELECT contact_id FROM contact_emails WHERE address = lower(?)", [address]
            ):
                events[contact].append((kind == "complained", time, CONSENT[kind]))
    for contact, said in events.items():
        database.execute("UPDATE contacts SET marketing = ? WHERE id = ?", (max(said)[2], contact))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database")
    parser.add_argument("--to", type=int, choices=[2, 3], default=3)
    arguments = parser.parse_args()
    database = sqlite3.connect(arguments.database, isolation_level=None)
    database.row_factory = sqlite3.Row
    # Otherwise dropping the old deals would cascade to Billing's invoices.
    database.execute("PRAGMA foreign_keys = OFF")
    database.execute("BEGIN IMMEDIATE")
    [version] = database.execute("PRAGMA user_version").fetchone()
    try:
        for target, step in ((2, to_version_2), (3, to_version_3)):
            if version < target <= arguments.to:
                step(database)
                database.execute(f"PRAGMA user_version = {target}")
    except Refused as error:
        database.rollback()
        print(error, file=sys.stderr)
        return 2
    database.commit()
    return 0


if __name__ == "__main__":
    sys.exit(main())
