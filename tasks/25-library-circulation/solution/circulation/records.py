"""What doesn't change during the year: rules, opening days, stock and borrowers."""

import contextlib
import csv
import functools
import json
import sqlite3
import tomllib
from datetime import date, timedelta
from pathlib import Path
from typing import Any, NamedTuple

DAY = timedelta(1)


class Copy(NamedTuple):
    title: int
    terms: dict[str, int]
    price: int


class Branch:
    def __init__(self, details: dict[str, Any], holidays: list[str]) -> None:
        self.weekdays = details["open"]
        self.shut = [(works["first"], works["last"]) for works in details["shut_for_works"]]
        self.shut += [(day, day) for day in holidays]
        self.is_open = functools.cache(self._is_open)

    def _is_open(self, day: date) -> bool:
        return f"{day:%a}" in self.weekdays and not any(first <= str(day) <= last for first, last in self.shut)

    def open_from(self, day: date, step: timedelta = DAY) -> date:
        while not self.is_open(day):
            day += step
        return day


class Records:
    def __init__(self, folder: Path) -> None:
        rules = tomllib.loads((folder / "loan-rules.toml").read_text())
        calendar = json.loads((folder / "branches.json").read_text())
        self.branches: dict[str, Branch] = {}
        """By code and by name."""
        for code, details in calendar["branches"].items():
            self.branches[code] = self.branches[details["name"]] = Branch(details, calendar["all_shut"])
        with (folder / "patrons.csv").open(newline="") as file:
            rows = list(csv.DictReader(file))
        self.categories: dict[str, dict[str, int]] = {
            row["patron"]: rules["category"][row["category"].lower()] for row in rows
        }
        self.patrons = {
            key: row["patron"] for row in rows for key in (row["patron"], row["card"], *row["earlier_cards"].split())
        }
        """By id and by any card."""
        query = """
            select barcode, id, coalesce(lend_as, material), coalesce(copies.price_cents, titles.price_cents)
            from copies join titles on id = title_id
        """
        with contextlib.closing(sqlite3.connect(f"file:{folder}/catalogue.db?mode=ro", uri=True)) as db:
            self.copies = {
                barcode: Copy(title, rules["material"][material], price)
                for barcode, title, material, price in db.execute(query)
            }
