"""The office calendar."""

import functools
from datetime import date, datetime, timedelta, timezone

from . import settings

CUTOFF_HOUR = 16
OFFICE_TIME = timezone(timedelta(hours=-7))


@functools.cache
def holidays() -> set[date]:
    lines = (settings.OFFICE / "holidays.txt").read_text("utf-8").splitlines()
    return {date.fromisoformat(words[0]) for line in lines if (words := line.partition("#")[0].split())}


def is_workday(day: date) -> bool:
    return day.weekday() < 5 and day not in holidays()


def office_time(stamp: str) -> datetime:
    return datetime.fromisoformat(stamp).astimezone(OFFICE_TIME).replace(tzinfo=None)


def filing_date(received: datetime) -> date:
    """`received` is a naive datetime in office time."""
    day = received.date() + timedelta(received.hour >= CUTOFF_HOUR)
    while not is_workday(day):
        day += timedelta(1)
    return day
