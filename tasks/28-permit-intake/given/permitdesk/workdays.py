"""The office calendar."""

import datetime
import logging

from . import settings

log = logging.getLogger(__name__)

CUTOFF_HOUR = 16


def holidays():
    found = set()
    with open(settings.office_file("holidays.txt"), encoding="utf-8") as handle:
        for line in handle:
            if "#" in line or not line.strip():
                continue
            found.add(datetime.date.fromisoformat(line.split()[0]))
    log.debug("loaded %d holidays", len(found))
    return found


def is_workday(day):
    return day.weekday() < 5 and day not in holidays()


def next_workday(day):
    day += datetime.timedelta(days=1)
    while day.weekday() >= 5:
        day += datetime.timedelta(days=1)
    if day in holidays():
        day += datetime.timedelta(days=1)
    return day


def filing_date(received):
    """`received` is a naive datetime in office time."""
    day = received.date()
    if received.hour > CUTOFF_HOUR or not is_workday(day):
        day = next_workday(day)
    log.debug("received %s, filed %s", received, day)
    return day
