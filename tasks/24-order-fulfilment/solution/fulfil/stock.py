"""Sellable units, from each warehouse's own kind of file."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from pathlib import Path

from fulfil.catalogue import Catalogue, table, tidy

type Units = Counter[tuple[str, str]]
"""By warehouse and product."""
type Lines = Iterator[tuple[str, int]]


def avonmouth(path: Path, catalogue: Catalogue) -> Lines:
    for row in table(path):
        if not row["Bin"].startswith(("QC", "DMG")):
            [(sku, each)] = catalogue.parts(row["Item"], row["UoM"] == "CS")
            yield sku, each * int(row["Qty"])


def figure(text: str) -> int:
    digits = int(re.sub(r"\D", "", text) or 0)
    return -digits if "-" in text else digits


def doncaster(path: Path) -> Lines:
    for line in path.read_text().splitlines():
        if line[:13].isdecimal():
            yield line[:13], max(0, figure(line[43:52]) - figure(line[52:]))


def kettering(path: Path) -> Lines:
    snapshot = json.loads(path.read_text())
    codes = {item["item_no"]: item["client_ref"] for item in snapshot["items"]}
    earliest = str(date.fromisoformat(snapshot["snapshot_date"]) + timedelta(days=30))
    for lot in snapshot["lots"]:
        if lot["status"] == "available" and (lot["best_before"] or earliest) >= earliest:
            yield codes[lot["item_no"]], lot["units"]


def livingston(path: Path) -> Lines:
    shelf: Counter[str] = Counter()
    for row in sorted(table(path, "\t"), key=lambda row: datetime.strptime(row["when"], "%d/%m/%Y %H:%M")):
        code, quantity = tidy(row["code"]), int(row["qty"])
        if row["entry"] == "COUNT":
            shelf[code] = quantity
        else:
            shelf[code] += quantity if row["entry"] in ("IN", "RETURN") else -quantity
    yield from shelf.items()


def read(folder: Path, catalogue: Catalogue) -> Units:
    stock: Units = Counter()
    for place, lines in {
        "AVN": avonmouth(folder / "avonmouth.csv", catalogue),
        "DON": doncaster(folder / "doncaster.txt"),
        "KET": kettering(folder / "kettering.json"),
        "LIV": livingston(folder / "livingston.tsv"),
    }.items():
        for code, units in lines:
            stock[place, catalogue.sku(code)] += units
    return stock
