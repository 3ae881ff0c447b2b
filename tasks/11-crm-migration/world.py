"""An office as it should look at versions 2 and 3. Duplicates are made from known people, and never searched for."""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

Row = dict[str, Any]
Tables = dict[str, list[Row]]

GIVEN = ["Anouk", "Björn", "Chidi", "Dagny", "Éloïse", "Mary Ann", "Drew", "Ivana", "Jean-Luc", "Mei", "Sean", "Zoë"]
FAMILY = [
    "Achterberg",
    "van der Berg",
    "de Wit",
    "Deller",
    "O'Rourke",
    "Lindqvist",
    "Müller",
    "von Arx",
    "Vance",
    "Ito",
]
FIRMS = ["Alder", "Brightwater", "Cobalt", "Dünenhof", "Elmsfeld", "Fjordline", "Granby", "Halcyon"]
TRADES = ["Logistics", "Foods, Ltd", "& Sons", "Optik GmbH", "Marine"]
JOBS = [None, None, "Buyer", "CFO", "Geschäftsführerin", 'Head of "Ops"; interim', "Chargé d'affaires"]
SAYINGS = ["Rang, no answer.", "Wants a quote\r\nby Friday. ", "Met at the fair – keen.", "Said 'not this year'."]
LOGINS = ["aberg", "cokoro", "dlind", "efaure", "gholt", "jvance", "kito", "mroth", "nsalo", "pwit"]
SHARED = ["info", "office", "sales", "accounts"]
STAGES = ["lead", "proposal", "won", "lost"]
FILLED = ["organisation_id", "given_name", "job_title", "owner_id"]


@dataclass
class Event:
    address: str
    time: datetime
    kind: str
    """subscribed, unsubscribed, complained, opened or bounced."""


@dataclass
class Office:
    currency: str
    utc_offset: timedelta
    users: dict[str, int]
    leavers: dict[str, str]
    issued: dict[str, int] = field(default_factory=dict)
    """The highest id ever issued, for each new table."""
    purged: list[int] = field(default_factory=list)
    """Customer ids whose rows are gone."""
    v2: Tables = field(default_factory=dict)
    v3: Tables = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)


class Builder:
    def __init__(self, name: str, seed: int, people: int) -> None:
        self.name, self.size = name, people
        rng = self.rng = random.Random(f"{name} {seed}")
        logins = rng.sample(LOGINS, len(LOGINS))
        leavers = {
            logins[0]: logins[1],
            logins[1]: logins[5],
            logins[2]: logins[6],
            logins[3]: "",
            logins[4]: logins[3],
        }
        users = dict(zip(logins, rng.sample(range(1, 30), len(logins)), strict=True))
        offset = timedelta(minutes=rng.choice([60, 120, -300, 330]))
        self.office = Office(rng.choice(["EUR", "GBP", "CHF"]), offset, users, leavers)
        self.owners = [None, *(users[login] for login in logins[5:])]
        self.customer_ids = iter(rng.sample(range(1, people * 3), people * 3 - 1))
        # No two things happen in the same minute, so "latest" never ties.
        self.minutes = iter(rng.sample(range(9 * 365 * 24 * 60), people * 30))
        self.addresses: dict[int, list[str]] = {}
        self.consent: dict[str, list[Event]] = {}

    def moment(self) -> datetime:
        return datetime(2016, 1, 1, tzinfo=UTC) + timedelta(minutes=next(self.minutes))

    def stamp(self) -> str:
        return f"{self.moment():%Y-%m-%dT%H:%M:%SZ}"

    def organisation(self) -> Row:
        rng = self.rng
        return {
            "id": next(self.customer_ids),
            "name": f"{rng.choice(FIRMS)} {rng.choice(TRADES)}",
            "vat_number": rng.choice([None, f"NL{rng.randrange(10**9):09}B01"]),
            "owner_id": rng.choice(self.owners),
            "archived": int(rng.random() < 0.08),
            "created_at": self.stamp(),
        }

    def contact(self, given: str, family: str, firms: list[Row], addresses: list[str], archived: int = 0) -> Row:
        rng, number = self.rng, next(self.customer_ids)
        self.addresses[number] = rng.sample(addresses, len(addresses))
        return {
            "id": number,
            "organisation_id": rng.choice(firms)["id"] if rng.random() < 0.7 else None,
            "given_name": given if rng.random() < 0.9 or " " in family else None,
            "family_name": family,
            "job_title": rng.choice(JOBS),
            "owner_id": rng.choice(self.owners),
            "archived": archived,
            "created_at": self.stamp(),
        }

    def address(self, local: str) -> str:
        rng = self.rng
        address = f"{local}@{rng.choice(FIRMS[:3]).lower()}.{self.name}.example.com"
        kinds = ["subscribed"] * 6 + ["unsubscribed"] * 3 + ["complained", "opened", "opened", "bounced"]
        events = [Event(address, self.moment(), rng.choice(kinds)) for _ in range(rng.choice([0, 1, 2]))]
        if events and rng.random() < 0.2:
            # So soon after, that the order depends on reading the offsets.
            events.append(Event(address, events[0].time + timedelta(minutes=20, seconds=30), rng.choice(kinds)))
        self.office.events += events
        if local not in SHARED:
            self.consent[address] = events
        return address

    def people(self, firms: list[Row]) -> list[list[Row]]:
        """Each person's records. Neighbouring records share an address; an archived one stands alone."""
        rng, groups = self.rng, []
        mailboxes = [self.address(local) for local in SHARED]
        previous = self.address("first.contact")
        for number in range(self.size):
            given, family = rng.choice(GIVEN), rng.choice(FAMILY)
            count = rng.choice([1] * 8 + [2, 2, 3, 4])
            stem = rng.choice(["a.", "info.", "j_", "m-", "t+crm"])
            own = [self.address(f"{stem}{number}{letter}") for letter in "vwxyz"[: count + 1]]
            links = [own[n : n + 2] for n in range(count)] if count > 1 else [own[: rng.randint(0, 2)]]
            shared = [[rng.choice(mailboxes)] * (rng.random() < 0.1) for _ in links]
            groups.append([self.contact(given, family, firms, a + b) for a, b in zip(links, shared, strict=True)])
            if rng.random() < 0.08:
                groups.append([self.contact(given, family, firms, [own[0], previous], archived=1)])
            previous = own[0]
        return groups

    def deal(self, number: int, customers: list[Row]) -> Row:
        rng, customer = self.rng, self.rng.choice(customers)
        links = (customer["organisation_id"], customer["id"]) if "family_name" in customer else (customer["id"], None)
        cents = rng.choice(
            [rng.randint(5_000, 250_000_000), rng.randint(50, 90_000) * 100, rng.randint(10, 900) * 10**4]
        )
        priced = rng.random() < 0.9
        organisation, contact = links if rng.random() < 0.97 else (None, None)
        return {
            "id": number,
            "organisation_id": organisation,
            "contact_id": contact,
            "title": f"{rng.choice(['Renewal', 'Pilot', 'Fit-out', 'Support'])} {rng.randint(2016, 2025)}",
            "amount_cents": cents if priced else None,
            "currency": rng.choice([self.office.currency, "EUR", "USD", "GBP"]) if priced else None,
            "stage": rng.choice(STAGES),
            "created_at": self.stamp(),
        }

    def activity(self, number: int, tables: Tables) -> Row:
        rng = self.rng
        link, table = rng.choice(
            [("organisation_id", "organisations"), ("contact_id", "contacts"), ("deal_id", "deals")]
        )
        return dict.fromkeys(["organisation_id", "contact_id", "deal_id"]) | {
            "id": number,
            link: rng.choice(tables[table])["id"],
            "author_id": rng.choice([None, *self.office.users.values()]),
            "body": rng.choice(SAYINGS),
            "created_at": self.stamp(),
        }

    def marketing(self, addresses: list[str]) -> str:
        events = [event for address in addresses for event in self.consent.get(address, [])]
        said = [event.kind for event in sorted(events, key=lambda event: event.time) if event.kind.endswith("scribed")]
        if any(event.kind == "complained" for event in events):
            return "no"
        return "unknown" if not said else "yes" if said[-1] == "subscribed" else "no"

    def merged(self, groups: list[list[Row]]) -> Tables:
        contacts, emails = [], []
        survivors: dict[int, int] = {}
        for group in groups:
            first, *others = sorted(group, key=lambda row: row["id"])
            addresses = list(dict.fromkeys(each for row in (first, *others) for each in self.addresses[row["id"]]))
            person = first | {"created_at": min(row["created_at"] for row in group)}
            for row in [*sorted(others, key=lambda row: row["created_at"]), first]:
                person |= {column: row[column] for column in FILLED if row[column] is not None}
            contacts.append(person | {"marketing": self.marketing(addresses)})
            emails += email_rows(first["id"], addresses)
            survivors |= {row["id"]: first["id"] for row in others}
        tables = self.office.v2 | {"contacts": contacts, "contact_emails": emails}
        tables["contact_redirects"] = [{"old_id": old, "contact_id": new} for old, new in survivors.items()]
        for name in ("deals", "activities"):
            tables[name] = [
                row | {"contact_id": survivors.get(row["contact_id"], row["contact_id"])} for row in tables[name]
            ]
        return tables

    def build(self) -> Office:
        rng, office, tables = self.rng, self.office, self.office.v2
        firms = tables["organisations"] = [self.organisation() for _ in range(self.size // 6)]
        groups = self.people(firms)
        contacts = tables["contacts"] = [row for group in groups for row in group]
        tables["contact_emails"] = [row for number, each in self.addresses.items() for row in email_rows(number, each)]
        office.purged = [next(self.customer_ids) for _ in range(10)]
        *deal_ids, lost_deal = rng.sample(range(1, self.size), self.size * 2 // 3)
        tables["deals"] = [self.deal(number, firms * 4 + contacts) for number in deal_ids]
        note_ids = rng.sample(range(1, self.size * 4), self.size * 3)
        tables["activities"] = [self.activity(number, tables) for number in note_ids[20:]]
        gone = [f"deal:{lost_deal}", *(f"customer:{number}" for number in office.purged)]
        tables["orphaned_notes"] = [
            {"id": number, "about": gone[index % len(gone)], "body": rng.choice(SAYINGS)}
            for index, number in enumerate(note_ids[:20])
        ]
        # The newest rows were deleted, so the counters are ahead of every id in use.
        office.issued = dict.fromkeys(["organisations", "contacts"], self.size * 3 + rng.randint(5, 50))
        office.issued |= {"deals": self.size + rng.randint(5, 50), "activities": self.size * 4 + rng.randint(5, 50)}
        office.v3 = self.merged(groups)
        return office


def email_rows(contact: int, addresses: list[str]) -> list[Row]:
    return [{"contact_id": contact, "position": at, "address": address} for at, address in enumerate(addresses, 1)]
