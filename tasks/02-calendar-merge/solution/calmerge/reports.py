"""The agenda's rows, the published feed and the room clashes."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from calmerge.merging import Occurrence
from calmerge.timing import OFFICE


def local(instant: datetime, all_day: bool = False) -> str:
    moment = instant.astimezone(OFFICE)
    return (moment.date() if all_day else moment).isoformat()


def agenda_rows(agenda: list[Occurrence]) -> Iterator[list[str]]:
    yield ["uid", "start", "end", "summary", "location"]
    for item in agenda:
        times = [local(item.start, item.all_day), local(item.end, item.all_day)]
        yield [item.uid, *times, item.event.text("SUMMARY"), item.event.text("LOCATION")]


def escape(text: str) -> str:
    return re.sub(r"([\\;,])", r"\\\1", text).replace("\n", "\\n")


def fold(line: str) -> str:
    pieces = []
    while len(line.encode()) > 75:
        pieces.append(line.encode()[:75].decode(errors="ignore"))
        line = " " + line[len(pieces[-1]) :]
    return "\r\n".join([*pieces, line, ""])


def feed(agenda: list[Occurrence]) -> bytes:
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//example.com//calmerge//EN"]
    for item in agenda:
        lines += ["BEGIN:VEVENT", f"UID:{item.planned:%Y%m%dT%H%M%SZ}-{escape(item.uid)}"]
        lines += [f"X-SOURCE-UID:{escape(item.uid)}", f"DTSTAMP:{item.event.text('DTSTAMP')}"]
        for name, instant in (("DTSTART", item.start), ("DTEND", item.end)):
            value = f";VALUE=DATE:{instant.astimezone(OFFICE):%Y%m%d}" if item.all_day else f":{instant:%Y%m%dT%H%M%SZ}"
            lines.append(name + value)
        if item.event.text("CLASS") in ("PRIVATE", "CONFIDENTIAL"):
            lines.append("SUMMARY:Busy")
        else:
            lines += [f"{name}:{escape(text)}" for name in ("SUMMARY", "LOCATION") if (text := item.event.text(name))]
        lines.append("END:VEVENT")
    return "".join(map(fold, [*lines, "END:VCALENDAR"])).encode()


def read_rooms(path: Path) -> dict[str, list[str]]:
    """Each way to name a room, and the codes that it books."""
    with path.open(encoding="utf-8", newline="") as file:
        rooms = list(csv.DictReader(file, delimiter=";"))
    codes = {}
    for room in rooms:
        parts = [part["code"] for part in rooms if part["part_of"] == room["code"]]
        label = f"BER-{room['floor']}-{room['name']} ({room['seats']})"
        for name in filter(None, [room["name"], f"Raum {room['code']}", label, *room["former_names"].split("/")]):
            codes[name.strip().casefold()] = parts or [room["code"]]
    return codes


def clash_rows(agenda: list[Occurrence], codes: dict[str, list[str]]) -> Iterator[list[str]]:
    yield ["room", "start", "end", "first_uid", "second_uid"]
    occupants: dict[str, list[Occurrence]] = defaultdict(list)
    for item in agenda:
        if item.all_day or item.event.text("TRANSP") == "TRANSPARENT":
            continue
        places = item.event.text("LOCATION").casefold().split(";")
        for room in sorted({code for place in places for code in codes.get(place.strip(), [])}):
            still_there = [other for other in occupants[room] if other.end > item.start]
            for other in still_there:
                yield [room, local(item.start), local(min(item.end, other.end)), other.uid, item.uid]
            occupants[room] = [*still_there, item]
