"""The staff and the pay periods."""

import csv
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

INPUTS = Path("inputs")


@dataclass(frozen=True)
class Period:
    name: str
    first: date
    last: date
    cutoff: date
    payday: date

    @property
    def days(self) -> list[date]:
        return [self.first + timedelta(n) for n in range((self.last - self.first).days + 1)]


def table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_period(row: dict[str, str]) -> Period:
    dates = (date.fromisoformat(row[column]) for column in ("first_day", "last_day", "cutoff", "pay_date"))
    return Period(row["period"], *dates)


STAFF = {row["employee"]: row for row in table(INPUTS / "staff.csv")}
PERIODS = {row["period"]: read_period(row) for row in table(INPUTS / "periods.csv")}
