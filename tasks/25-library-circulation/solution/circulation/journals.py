"""Reads the three journals into one series of transactions, named by the desk's codes."""

import gzip
import itertools
import json
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

SIP_OPS = {"11": "CKO", "09": "CKI", "29": "REN", "37": "PAY"}
SIP_REQUEST = re.compile(r"(\d{8}) {4}(\d{6}).*?(AO.*)\|")
LOCAL_EPOCH = datetime(1970, 1, 1) + timedelta(hours=10)


class Transaction(NamedTuple):
    at: datetime
    op: str
    branch: str
    who: str
    """A card or a patron id."""
    barcode: str
    details: Any
    """An amount in dollars, or a hold's record."""


def unzipped(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode().splitlines()


def desk(path: Path) -> Iterator[Transaction]:
    branch = path.name.partition("-")[0]
    for line in unzipped(path)[1:]:
        day, clock, op, card, barcode, amount = line.split("\t")
        at = datetime.fromisoformat(f"{day[6:]}-{day[3:5]}-{day[:2]}T{clock}")
        yield Transaction(at, op, branch, card.strip("ABCD"), barcode.strip("ABCD"), amount)


def kiosk(path: Path) -> Iterator[Transaction]:
    done = set()
    for request, answer in itertools.pairwise(unzipped(path)):
        accepted = answer[0] == "<" and answer[4] in "1Y"
        if accepted and request not in done and (parts := SIP_REQUEST.search(request)):
            done.add(request)
            fields = {field[:2]: field[2:] for field in parts[3].split("|")}
            at, op = datetime.fromisoformat(f"{parts[1]}T{parts[2]}"), SIP_OPS[request[2:4]]
            yield Transaction(at, op, fields["AO"], fields.get("AA", ""), fields.get("AB", ""), fields.get("BV"))


def web(path: Path) -> Iterator[Transaction]:
    for record in map(json.loads, path.read_text().splitlines()):
        at = LOCAL_EPOCH + timedelta(milliseconds=record["ts"])
        if "hold" in record:
            yield Transaction(at, "HOLD", "", "", "", record)
        elif record["result"] == "renewed":
            yield Transaction(at, "REN", "", record["patron"], record["item"], None)


def read_journals(folder: Path) -> list[Transaction]:
    readers = {"desk": desk, "kiosk": kiosk, "web": web}
    found = (entry for name, read in readers.items() for path in (folder / name).iterdir() for entry in read(path))
    return sorted(found, key=lambda entry: entry.at)
