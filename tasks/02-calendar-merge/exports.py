"""Writes copies of events as each calendar system would."""

import json
import random
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from world import BERLIN, DAY, NEW_YORK, SYDNEY, Event

# Outlook's name for a zone, then for standard and summer time: the offset, and the month, Sunday and hour of its onset.
WINDOWS = {
    BERLIN: ("(UTC+01:00) Amsterdam, Berlin, Bern, Rome", [("+0100", 10, -1, 3), ("+0200", 3, -1, 2)]),
    NEW_YORK: ("Eastern Standard Time", [("-0500", 11, 1, 2), ("-0400", 3, 2, 2)]),
    SYDNEY: ("AUS Eastern Standard Time", [("+1000", 4, 1, 3), ("+1100", 10, 1, 2)]),
    "Europe/London": ("GMT Standard Time", [("+0000", 10, -1, 2), ("+0100", 3, -1, 1)]),
    "Asia/Kolkata": ("India Standard Time", [("+0530", 0, 0, 0)]),
}
EXPORTED = datetime(2025, 2, 24, 6, tzinfo=UTC)
NOTES = "Agenda:\n1. Where we are\n2. Open points, risks; dates\n\nSUMMARY: to follow from whoever takes the minutes."
ALARM = ["ACTION:EMAIL", "SUMMARY:Reminder", "DESCRIPTION:Starts soon", "TRIGGER:-PT30M", "DURATION:PT5M", "REPEAT:2"]
TODO = ["UID:toner@kiosk.example.com", "DTSTART:20250325T090000", "SUMMARY:Order toner"]


@dataclass
class Property:
    name: str
    kind: str
    values: list[str]
    parameters: dict[str, str] = field(default_factory=dict)


def block(name: str, lines: list[str]) -> list[str]:
    return [f"BEGIN:{name}", *lines, f"END:{name}"]


def utc(instant: datetime) -> str:
    return f"{instant:%Y-%m-%dT%H:%M:%SZ}"


def compact(moment: str) -> str:
    return moment.replace("-", "").replace(":", "")


class Export:
    """One file. `customized` is the zone for which this Outlook has lost the name."""

    def __init__(self, system: str, rng: random.Random, customized: str = "") -> None:
        self.system, self.rng, self.customized = system, rng, customized

    def zone_name(self, zone: str) -> str:
        if self.system != "outlook":
            return zone
        return "Customized Time Zone" if zone == self.customized else WINDOWS[zone][0]

    def times(self, name: str, event: Event, *local: datetime, in_utc: bool = False) -> Property:
        if event.all_day:
            return Property(name, "date", [f"{moment:%Y-%m-%d}" for moment in local])
        if in_utc and self.system != "kiosk":
            return Property(name, "date-time", [utc(event.instant(moment)) for moment in local])
        zone = {} if self.system == "kiosk" else {"TZID": self.zone_name(event.zone)}
        return Property(name, "date-time", [moment.isoformat() for moment in local], zone)

    def timing(self, event: Event) -> list[Property]:
        in_utc = not event.rule and self.system in ("google", "mail") and self.rng.random() < 0.5
        found = [self.times("DTSTART", event, event.start, in_utc=in_utc)]
        if self.system != "kiosk":
            end = event.ends.astimezone(ZoneInfo(event.zone)).replace(tzinfo=None)
            found.append(self.times("DTEND", event, end, in_utc=in_utc))
        elif not event.all_day:
            hours, minutes = divmod(event.length.seconds // 60, 60)
            found.append(Property("DURATION", "duration", ["PT" + f"{hours}H" * (hours > 0) + f"{minutes}M"]))
        elif event.length > DAY:
            found.append(Property("DURATION", "duration", [f"P{event.length.days}D"]))
        if event.rule:
            until = ""
            if event.until:
                until = ";UNTIL=" + compact(self.times("UNTIL", event, event.until, in_utc=True).values[0])
            found.append(Property("RRULE", "recur", [event.rule + until]))
        if self.system == "google":
            found += [self.times("EXDATE", event, moment) for moment in event.skipped]
        elif event.skipped:
            found.append(self.times("EXDATE", event, *event.skipped, in_utc=self.system == "mail"))
        return found + [self.times("RDATE", event, moment) for moment in event.added]

    def properties(self, event: Event) -> list[Property]:
        mailed = self.system == "mail"
        stamp = event.modified if mailed else EXPORTED + len(self.system) * DAY
        found = [Property("UID", "text", [event.uid]), Property("DTSTAMP", "date-time", [utc(stamp)])]
        if event.sequence or self.system == "outlook":
            found.append(Property("SEQUENCE", "integer", [str(event.sequence)]))
        if event.replaces:
            found.append(self.times("RECURRENCE-ID", event, event.replaces, in_utc=mailed))
        if mailed and event.cancelled:
            return found
        if not mailed:
            found.append(Property("LAST-MODIFIED", "date-time", [utc(event.modified)]))
        status = "CANCELLED" if event.cancelled else self.rng.choice(["CONFIRMED"] * 5 + ["TENTATIVE"])
        outlook = self.system == "outlook"
        texts = [
            ("SUMMARY", event.summary, {"LANGUAGE": "de-DE"} if outlook else {}),
            ("LOCATION", event.place.text, {"ALTREP": "https://rooms.example.com/find;v=2"} if mailed else {}),
            ("DESCRIPTION", self.rng.choice([NOTES, ""]), {}),
            ("STATUS", status, {}),
            ("CLASS", event.privacy if outlook or event.privacy != "PUBLIC" else "", {}),
            ("TRANSP", "TRANSPARENT" if event.free else "OPAQUE" * outlook, {}),
        ]
        return found + self.timing(event) + [Property(name, "text", [v], extra) for name, v, extra in texts if v]

    def line(self, item: Property) -> str:
        value = ",".join(item.values)
        if item.kind == "text":
            value = re.sub(r"([\\;,])", r"\\\1", value).replace("\n", "\\n")
        elif item.kind.startswith("date"):
            value = compact(value)
        parameters = item.parameters | ({"VALUE": "DATE"} if item.kind == "date" else {})
        spelled = "".join(f';{k}="{v}"' if re.search("[ :;,]", v) else f";{k}={v}" for k, v in parameters.items())
        return f"{item.name.lower() if self.system == 'kiosk' else item.name}{spelled}:{value}"

    def timezone(self, zone: str) -> list[str]:
        seasons = WINDOWS[zone][1]
        lines = [self.line(Property("TZID", "text", [self.zone_name(zone)]))]
        for n, (offset, month, sunday, hour) in enumerate(seasons):
            onset = [f"DTSTART:16010101T{hour:02}0000", f"TZOFFSETFROM:{seasons[n - 1][0]}", f"TZOFFSETTO:{offset}"]
            rule = [f"RRULE:FREQ=YEARLY;BYDAY={sunday}SU;BYMONTH={month}"] if month else []
            lines += block(["STANDARD", "DAYLIGHT"][n], onset + rule)
        return block("VTIMEZONE", lines)

    def ics(self, events: list[Event]) -> bytes:
        method = "PUBLISH" if self.system != "mail" else "CANCEL" if events[0].cancelled else "REQUEST"
        lines = ["VERSION:2.0", f"PRODID:-//example.com//{self.system}//EN", f"METHOD:{method}"]
        if self.system == "outlook":
            lines += [line for zone in WINDOWS for line in self.timezone(zone)]
        for n, event in enumerate(events):
            alarm = block("VALARM", ALARM) if self.system == "google" and n % 3 == 0 else []
            lines += block("VEVENT", [*map(self.line, self.properties(event)), *alarm])
        if self.system == "kiosk":
            return "\n".join(block("VCALENDAR", lines + block("VTODO", TODO))).encode("cp1252")
        if self.system == "google":
            encoded = [line.encode() for line in block("VCALENDAR", lines)]
            return b"".join(b"\r\n ".join(raw[n : n + 74] for n in range(0, len(raw), 74)) + b"\r\n" for raw in encoded)
        mark, fold = ("\ufeff", "\r\n\t") if self.system == "outlook" else ("", "\r\n ")
        folded = [fold.join(re.findall(".{1,70}", line)) + "\r\n" for line in block("VCALENDAR", lines)]
        return (mark + "".join(folded)).encode()

    def jcal(self, events: list[Event]) -> str:
        components = [["vevent", [jcal_property(item) for item in self.properties(event)], []] for event in events]
        head = [["version", {}, "text", "2.0"], ["prodid", {}, "text", "-//example.com//annex//PT"]]
        return json.dumps(["vcalendar", head, components], ensure_ascii=False).replace('["vevent"', '\n["vevent"')


def jcal_property(item: Property) -> list[Any]:
    values: list[Any] = [int(value) if item.kind == "integer" else value for value in item.values]
    if item.kind == "recur":
        rule: dict[str, Any] = {}
        for name, text in (part.split("=") for part in item.values[0].split(";")):
            parts = [int(part) if re.fullmatch(r"-?\d+", part) else part for part in text.split(",")]
            rule[name.lower()] = parts if len(parts) > 1 else parts[0]
        if "until" in rule:
            rule["until"] = utc(datetime.fromisoformat(rule["until"]))
        values = [rule]
    return [item.name.lower(), {name.lower(): value for name, value in item.parameters.items()}, item.kind, *values]
