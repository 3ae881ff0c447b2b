"""Writes an office's rows as the old PHP application and its users would have."""

import csv
import random
from datetime import datetime, timezone
from pathlib import Path

from world import Office, Row, Tables

SCHEMA = """
CREATE TABLE customers (
  id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, name TEXT, parent INTEGER, emails TEXT, owner TEXT, extra TEXT,
  deleted, created
);
CREATE TABLE deals (
  id INTEGER PRIMARY KEY AUTOINCREMENT, customer_id INTEGER, title TEXT, value TEXT, stage TEXT, created
);
CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, about TEXT, author TEXT, body TEXT, created);
CREATE INDEX notes_about ON notes (about);
"""
SIGNS = {"EUR": "€", "USD": "$", "GBP": "£"}


def serialize(value: object) -> str:
    match value:
        case None:
            return "N;"
        case bool():
            return f"b:{int(value)};"
        case int():
            return f"i:{value};"
        case dict():
            return f"a:{len(value)}:{{{''.join(serialize(key) + serialize(item) for key, item in value.items())}}}"
    return f's:{len(str(value).encode())}:"{value}";'


class Legacy:
    def __init__(self, office: Office, seed: int) -> None:
        self.office, self.rng = office, random.Random(seed)
        with (Path(__file__).parent / "given/inputs/stage-map.csv").open() as file:
            self.stage_map = list(csv.DictReader(file))
        self.addresses: dict[int, list[str]] = {}
        for row in office.v2["contact_emails"]:
            self.addresses.setdefault(row["contact_id"], []).append(row["address"])

    def any_case(self, text: str) -> str:
        return self.rng.choice([text, text, text.upper(), text.title()])

    def created(self, row: Row) -> object:
        moment = datetime.fromisoformat(row["created_at"])
        local, seconds = moment.astimezone(timezone(self.office.utc_offset)), int(moment.timestamp())
        return self.rng.choice([seconds, str(seconds), f"{local:%d/%m/%Y %H:%M}", local.isoformat()])

    def login(self, user: int | None, or_predecessor: bool) -> str | None:
        logins = [login for login, number in self.office.users.items() if number == user]
        if or_predecessor:
            for _ in range(2):
                logins += [
                    old for old, new in self.office.leavers.items() if new in (logins if user else ["", *logins])
                ]
        if user is None and (not logins or self.rng.random() < 0.6):
            return self.rng.choice([None, "", "admin"])
        return self.any_case(self.rng.choice(logins))

    def extra(self, key: str, value: str | None) -> str | None:
        rng = self.rng
        others: Row = {"score": rng.randint(0, 99), "vip": True, "fax": None, "source": "Messe Köln"}
        others["last_mailing"] = {0: 17, "title": "Spring offers"}
        fields = rng.sample(list(others.items()), rng.randint(0, 3))
        if value or rng.random() < 0.3:
            fields.insert(rng.randint(0, len(fields)), (key, value or rng.choice(["", None])))
        return serialize(dict(fields)) if fields else rng.choice([None, "", "a:0:{}"])

    def person_name(self, row: Row) -> str:
        if not row["given_name"]:
            return str(row["family_name"])
        given = self.rng.choice([""] * 12 + ["Dr ", "Dr. ", "Mr ", "Ms. ", "Mrs ", "Prof. "]) + row["given_name"]
        return self.rng.choice([f"{given} {row['family_name']}", f"{row['family_name']}, {given}"])

    def emails(self, contact: int) -> str | None:
        rng, addresses = self.rng, self.addresses.get(contact, [])
        if not addresses:
            return rng.choice([None, "", "n/a", "ask @ reception"])
        styles = ["{}"] * 5 + ["Work <{}>", "mailto:{}", "{} (old)"]
        typed = [rng.choice(styles).format(self.any_case(each)) for each in addresses + addresses[: rng.random() < 0.1]]
        return rng.choice(["; ", ",", "\n", " / "]).join(typed)

    def customer(self, row: Row) -> Row:
        rng, person = self.rng, "family_name" in row
        name = self.person_name(row) if person else row["name"]
        strays = [None, None, 0, rng.choice(self.office.purged), self.office.v2["contacts"][0]["id"]]
        return {
            "id": row["id"],
            "kind": rng.choice("PPp" if person else "CCc"),
            "name": rng.choice([name, name, name, f" {name} ", name.replace(" ", "  ")]),
            "parent": (row["organisation_id"] or rng.choice(strays)) if person else None,
            "emails": self.emails(row["id"]) if person else None,
            "owner": self.login(row["owner_id"], or_predecessor=True),
            "extra": self.extra("title", row["job_title"]) if person else self.extra("vat", row["vat_number"]),
            "deleted": rng.choice([1, "Y", "yes"] if row["archived"] else [0, 0, None, "N", "no"]),
            "created": self.created(row),
        }

    def value(self, cents: int | None, currency: str) -> str | None:
        rng = self.rng
        if cents is None:
            return rng.choice([None, "", "tbc", "€ ?"])
        thousands, point = rng.choice([(",", "."), (".", ","), (" ", ","), ("", ".")])
        number = f"{cents // 100:,}".replace(",", thousands)
        if cents % 10**4 == 0 and cents < 10**8 and rng.random() < 0.7:
            number = f"{cents / 10**5:g}".replace(".", point) + rng.choice("kK")
        elif cents % 100 or rng.random() < 0.3:
            number += f"{point}{cents % 100:02}"
        styles = [f"{currency} {number}", f"{number} {currency.lower()}"]
        styles += [f"{SIGNS[currency]}{number}", f"{number} {SIGNS[currency]}"] if currency in SIGNS else []
        return rng.choice(styles + [number] * 3 * (currency == self.office.currency))

    def deal(self, row: Row) -> Row:
        stage = self.rng.choice([entry["old"] for entry in self.stage_map if entry["new"] == row["stage"]])
        return {
            "id": row["id"],
            "customer_id": row["contact_id"] or row["organisation_id"] or self.rng.choice(self.office.purged),
            "title": row["title"],
            "value": self.value(row["amount_cents"], row["currency"]),
            "stage": self.any_case(stage) + self.rng.choice(["", "", " "]),
            "created": self.created(row),
        }

    def note(self, row: Row) -> Row:
        about = (
            f"deal:{row['deal_id']}" if row["deal_id"] else f"customer:{row['contact_id'] or row['organisation_id']}"
        )
        author = self.login(row["author_id"], or_predecessor=False)
        return {"id": row["id"], "about": about, "author": author, "body": row["body"], "created": self.created(row)}

    def tables(self) -> Tables:
        new = self.office.v2
        orphans = [row | {"author": "admin", "created": 1_500_000_000 + row["id"]} for row in new["orphaned_notes"]]
        return {
            "customers": [self.customer(row) for row in new["organisations"] + new["contacts"]],
            "deals": [self.deal(row) for row in new["deals"]],
            "notes": [self.note(row) for row in new["activities"]] + orphans,
        }
