"""The co-operative's own files: accounts, meters, tariffs and holidays."""

import configparser
import csv
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

LOCAL = ZoneInfo("Australia/Melbourne")
STANDARD = timezone(timedelta(hours=10))


@dataclass(frozen=True)
class Account:
    id: str
    meter: str
    moved_in: date
    moved_out: date
    hardship: bool
    plans: list[tuple[date, str]]


@dataclass(frozen=True)
class Tariff:
    name: str
    settings: dict[str, str]

    def period(self, start: datetime, workday: bool) -> str:
        clock = start.astimezone(STANDARD) if self.settings.get("clock") == "standard" else start
        now = clock.time().isoformat("minutes")
        for period in ("peak", "offpeak"):
            for days, span in map(str.split, self.settings[f"{period}_hours"].split(",")):
                first, end = span.split("-")
                inside = first <= now < end if first < end else now >= first or now < end
                if inside and days in ("everyday", "workdays" if workday else "restdays"):
                    return period
        return "shoulder"


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def parse_day(text: str) -> date:
    return datetime.strptime(text, "%d/%m/%Y").date() if text else date.max


class Records:
    def __init__(self, inputs: Path) -> None:
        self.meters = {row["meter"]: row for row in read_csv(inputs / "meters.csv")}
        self.holidays = {
            date.fromisoformat(row["date"])
            for row in read_csv(inputs / "holidays.csv")
            if {"VIC", "all"} & set(row["observed_in"].split())
        }
        self.sections = configparser.ConfigParser()
        self.sections.read(inputs / "tariffs.ini")
        changes = [row for row in read_csv(inputs / "plan_changes.csv") if row["status"] == "approved"]
        self.accounts = []
        for row in read_csv(inputs / "accounts.csv"):
            plans = [(parse_day(c["effective"]), c["plan"]) for c in changes if c["account"] == row["account"]]
            self.accounts.append(
                Account(
                    id=row["account"],
                    meter=row["meter"],
                    moved_in=parse_day(row["moved_in"]),
                    moved_out=parse_day(row["moved_out"]),
                    hardship="HS" in row["flags"].split("|"),
                    plans=[(date.min, row["plan"]), *plans],
                )
            )

    def tariff(self, account: Account, day: date) -> Tariff:
        _, plan = max(change for change in account.plans if change[0] <= day)
        names = sorted(name for name in self.sections if f"{plan} " < name <= f"{plan} {day}")
        return Tariff(names[-1], {key: value for name in names for key, value in self.sections[name].items()})

    def is_workday(self, day: date) -> bool:
        return day.weekday() < 5 and day not in self.holidays
