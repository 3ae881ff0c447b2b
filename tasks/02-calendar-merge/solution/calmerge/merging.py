"""Chooses the copy that counts, and expands it into occurrences."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

from calmerge.reading import Component
from calmerge.timing import DAY, OFFICE, DefinedZone, parse_duration, parse_rule, parse_time, rule_days


@dataclass(frozen=True)
class Occurrence:
    uid: str
    planned: datetime
    start: datetime
    end: datetime
    all_day: bool
    event: Component


class Copy:
    def __init__(self, event: Component, calendar: Component) -> None:
        self.event = event
        self.zones = {zone.text("TZID"): DefinedZone(zone) for zone in calendar.named("VTIMEZONE")}
        self.cancelled = event.text("STATUS") == "CANCELLED" or calendar.text("METHOD") == "CANCEL"
        self.rank = int(event.text("SEQUENCE") or 0), event.text("LAST-MODIFIED") or event.text("DTSTAMP")
        self.uid = event.text("UID")
        self.replaces = next(iter(self.instants("RECURRENCE-ID")), None)

    def times(self, name: str) -> list[datetime]:
        return [
            parse_time(text, self.zones.get(item.zone) or ZoneInfo(item.zone) if item.zone else OFFICE)
            for item in self.event.properties.get(name, [])
            for text in item.value.split(",")
        ]

    def instants(self, name: str) -> list[datetime]:
        return [moment.astimezone(UTC) for moment in self.times(name)]

    def starts(self, last: date) -> set[datetime]:
        [first] = self.times("DTSTART")
        found = {first.astimezone(UTC), *self.instants("RDATE")}
        if self.event.text("RRULE"):
            rule = parse_rule(self.event.text("RRULE"))
            days = rule_days(rule, first.date(), last + 2 * DAY)
            until = parse_time(rule.get("UNTIL", "99990101"), first.tzinfo or OFFICE)
            for day in itertools.islice(days, int(rule["COUNT"]) if "COUNT" in rule else None):
                if (start := datetime.combine(day, first.timetz()).astimezone(UTC)) <= until:
                    found.add(start)
        return found - set(self.instants("EXDATE"))

    def occurrences(self, last: date) -> Iterator[Occurrence]:
        all_day = "T" not in self.event.text("DTSTART")
        # Whole days are counted on the office's clock, and anything else in elapsed time.
        clock = OFFICE if all_day else UTC
        if ends := self.times("DTEND"):
            length = ends[0].astimezone(clock) - self.times("DTSTART")[0].astimezone(clock)
        else:
            length = parse_duration(self.event.text("DURATION")) or all_day * DAY
        for start in self.starts(last):
            end = (start.astimezone(clock) + length).astimezone(UTC)
            yield Occurrence(self.uid, self.replaces or start, start, end, all_day, self.event)


def merge(calendars: list[Component], first: date, last: date) -> list[Occurrence]:
    copies = [Copy(event, calendar) for calendar in calendars for event in calendar.named("VEVENT")]
    winners = {(copy.uid, copy.replaces): copy for copy in sorted(copies, key=lambda copy: copy.rank)}
    called_off = {copy.uid for copy in winners.values() if copy.cancelled and not copy.replaces}
    agenda = [
        occurrence
        for copy in winners.values()
        if not copy.cancelled and copy.uid not in called_off
        for occurrence in copy.occurrences(last)
        if copy.replaces or (copy.uid, occurrence.start) not in winners
        if first <= occurrence.start.astimezone(OFFICE).date() <= last
    ]
    return sorted(agenda, key=lambda occurrence: (occurrence.start, occurrence.uid))
