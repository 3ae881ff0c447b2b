"""One reader for each channel. Each yields applications as typed, and None for what it cannot read."""

import csv
import json
import re
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

from .model import Application
from .normalize import license_number
from .workdays import office_time

# Each document's counter letter, hub form and portal kinds.
DOCUMENTS = {
    "SITE_PLAN": {"S", "EP-1", "site-plan", "plot-plan"},
    "DRAWINGS": {"D", "EP-2", "drawings"},
    "ONE_LINE": {"L", "EP-4", "one-line"},
    "ASBESTOS": {"A", "EP-7", "asbestos-survey"},
    "ELEVATION": {"E", "EP-8", "elevation-cert"},
    "HISTORIC": {"H", "EP-9", "historic-review"},
    "AFFIDAVIT": {"O", "EP-12", "owner-affidavit"},
}
WORK = {
    "110": "building",
    "120": "building",
    "210": "electrical",
    "215": "solar",
    "310": "plumbing",
    "900": "demolition",
}


def documents(codes: set[str]) -> list[str]:
    return [name for name, known in DOCUMENTS.items() if known & codes]


def read_portal(path: Path) -> Iterator[Application | None]:
    for line in path.read_text("utf-8").splitlines():
        try:
            record = json.loads(line)
        except ValueError:
            yield None
            continue
        if record["state"] == "draft":
            continue
        form, person = record["form"], record["applicant"]
        yield Application(
            ref=record["id"],
            channel="portal",
            revision=record["revision"],
            received=office_time(record["submitted"]).isoformat(),
            type=form["type"],
            parcel=form["parcel"],
            address=form["address"],
            applicant=person["name"],
            phone=person["phone"] or "",
            valuation=str(form["valuation"]),
            confidential=person["acp"],
            license=license_number(form["contractor"]),
            documents=documents({item["kind"] for item in record["attachments"] if item["scan"] == "clean"}),
        )


def read_counter(path: Path) -> Iterator[Application | None]:
    with path.open(encoding="cp1252", newline="") as file:
        for row in csv.DictReader(file):
            if not row["Slip"] or re.match(r"\s*void\b", row["Notes"], re.IGNORECASE):
                continue
            yield Application(
                ref=row["Slip"],
                channel="counter",
                revision=1,
                received=datetime.strptime(f"{row['Date']} {row['Time']}", "%m/%d/%Y %I:%M %p").isoformat(),
                type=row["Type"],
                parcel=row["APN"],
                address=row["Job address"],
                applicant=row["Applicant"],
                phone=row["Phone"],
                valuation=row["Value"],
                confidential="ACP" in row["Notes"],
                license=license_number(row["License"]),
                documents=documents(set(row["Docs"].upper())),
            )


def read_state(path: Path) -> Iterator[Application | None]:
    try:
        batch = ElementTree.parse(path)
    except ElementTree.ParseError:
        yield None
        return
    for filing in batch.iterfind("{*}Filing[@to='AMS']"):
        if filing.get("mode") == "test":
            continue
        [work], [person] = filing.findall("{*}Work"), filing.findall("{*}Party[@role='applicant']")
        yield Application(
            ref=filing.attrib["id"],
            channel="state",
            revision=int(filing.get("amendment", 0)) + 1,
            received=office_time(filing.findtext("{*}Lodged", "")).isoformat(),
            type=WORK.get(work.attrib["code"], ""),
            parcel="-".join(filing.findtext("{*}Site/{*}" + part, "") for part in ("Book", "Map", "Lot")),
            address=filing.findtext("{*}Site/{*}Street", ""),
            applicant=" ".join(person.findtext(part, "") for part in ("{*}Given", "{*}Family")),
            phone=person.findtext("{*}Phone", ""),
            valuation=str(Decimal(sum(int(cost.text or 0) for cost in work.iterfind("{*}Cost"))) / 100),
            confidential=person.get("shielded") == "Y",
            license=license_number(filing.findtext("{*}Party[@role='contractor']/{*}License")),
            documents=documents({item.attrib["form"] for item in filing.iterfind("{*}Enclosure")}),
        )


CHANNELS = {"portal/*.jsonl": read_portal, "counter/*.csv": read_counter, "state/*.xml": read_state}


def read_inbox(inbox: Path) -> Iterator[tuple[str, Application | None]]:
    for pattern, reader in CHANNELS.items():
        for path in sorted(inbox.glob(pattern)):
            for application in reader(path):
                yield path.relative_to(inbox).as_posix(), application
