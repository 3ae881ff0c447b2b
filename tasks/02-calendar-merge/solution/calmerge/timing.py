"""Time zones and recurrence rules."""

import calendar
import itertools
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from calmerge.reading import Component

OFFICE = ZoneInfo("Europe/Berlin")
WEEKDAYS = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]
DAY = timedelta(days=1)


def parse_rule(text: str) -> dict[str, str]:
    return dict(part.split("=") for part in text.split(";"))


def month_days(year: int, month: int) -> list[date]:
    return [date(year, month, day + 1) for day in range(calendar.monthrange(year, month)[1])]


def pick(days: list[date], positions: str) -> list[date]:
    numbers = [int(number) for number in positions.split(",")]
    return sorted({days[n - 1 if n > 0 else n] for n in numbers if abs(n) <= len(days)})


def by_weekday(days: list[date], wanted: str) -> list[date]:
    found = []
    for name in wanted.split(","):
        alike = [day for day in days if WEEKDAYS[day.weekday()] == name[-2:]]
        found += pick(alike, name[:-2]) if name[:-2] else alike
    return sorted(found)


def rule_days(rule: dict[str, str], first: date, last: date) -> Iterator[date]:
    """The rule's days from `first`, until a period begins after `last`."""
    for step in itertools.count(0, int(rule.get("INTERVAL", 1))):
        if rule["FREQ"] == "DAILY":
            period = days = [first + step * DAY]
        elif rule["FREQ"] == "WEEKLY":
            into_week = (first.weekday() - WEEKDAYS.index(rule.get("WKST", "MO"))) % 7
            period = [first + (7 * step + n - into_week) * DAY for n in range(7)]
            days = [period[into_week]]
        else:
            years, month = divmod(first.month - 1 + step, 12)
            period = month_days(first.year + years, month + 1)
            days = pick(period, rule.get("BYMONTHDAY", str(first.day)))
        if period[0] > last:
            return
        if "BYDAY" in rule:
            days = by_weekday(period, rule["BYDAY"])
        if "BYSETPOS" in rule:
            days = pick(days, rule["BYSETPOS"])
        yield from (day for day in days if day >= first)


def parse_duration(text: str) -> timedelta:
    seconds = {"W": 604800, "D": 86400, "H": 3600, "M": 60, "S": 1}
    return timedelta(seconds=sum(int(count) * seconds[unit] for count, unit in re.findall(r"(\d+)(\D)", text)))


def parse_offset(text: str) -> timedelta:
    return int(text[0] + "1") * timedelta(hours=int(text[1:3]), minutes=int(text[3:5]))


class DefinedZone(tzinfo):
    """A VTIMEZONE with yearly rules. It only converts from local time."""

    def __init__(self, definition: Component) -> None:
        self.seasons = definition.children

    def utcoffset(self, moment: datetime | None) -> timedelta:
        assert moment
        changes = []
        for season in self.seasons:
            before, after = parse_offset(season.text("TZOFFSETFROM")), parse_offset(season.text("TZOFFSETTO"))
            onset = datetime.fromisoformat(season.text("DTSTART"))
            if season.text("RRULE"):
                rule = parse_rule(season.text("RRULE"))
                [day] = by_weekday(month_days(moment.year, int(rule["BYMONTH"])), rule["BYDAY"])
                onset = datetime.combine(day, onset.time())
            # The skipped hour keeps the old offset.
            changes.append((onset + max(after - before, timedelta()), before, after))
        passed = [change for change in changes if change[0] <= moment.replace(tzinfo=None)]
        return max(passed)[2] if passed else min(changes)[1]

    def dst(self, moment: datetime | None) -> None:
        return None

    def tzname(self, moment: datetime | None) -> None:
        return None


def parse_time(text: str, zone: tzinfo) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC if text.endswith("Z") else zone)
