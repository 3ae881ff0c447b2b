"""Reads iCalendar and jCal files into one shape, with text unescaped and times spelled as in iCalendar."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

LINE = re.compile(r'([\w-]+)((?:;[\w-]+=(?:"[^"]*"|[^";:])*)*):(.*)')
TZID = re.compile(r';TZID=(?:"([^"]*)"|([^;]*))', re.I)


@dataclass(frozen=True)
class Property:
    value: str
    zone: str = ""


@dataclass
class Component:
    name: str
    properties: dict[str, list[Property]] = field(default_factory=dict)
    children: list["Component"] = field(default_factory=list)

    def text(self, name: str) -> str:
        return self.properties[name][0].value if name in self.properties else ""

    def named(self, name: str) -> list["Component"]:
        return [child for child in self.children if child.name == name]


def read_ics(path: Path) -> Component:
    # Unfold before decoding: a fold may fall inside a character.
    data = re.sub(rb"\r?\n[ \t]", b"", path.read_bytes())
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252")
    stack = [Component("")]
    for line in re.split(r"\r?\n", text):
        if not (match := LINE.fullmatch(line)):
            continue
        name, value = match[1].upper(), match[3]
        if name == "BEGIN":
            stack.append(Component(value.upper()))
            stack[-2].children.append(stack[-1])
        elif name == "END":
            stack.pop()
        else:
            value = re.sub(r"\\(.)", lambda escape: "\n" if escape[1] in "nN" else escape[1], value)
            zone = TZID.search(match[2])
            stack[-1].properties.setdefault(name, []).append(Property(value, zone[1] or zone[2] if zone else ""))
    return stack[0].children[0]


def jcal_value(kind: str, value: Any) -> str:
    if isinstance(value, list):
        return ",".join(jcal_value(kind, item) for item in value)
    if isinstance(value, dict):
        return ";".join(f"{name.upper()}={jcal_value(name, part)}" for name, part in value.items())
    return re.sub("[-:]", "", value) if kind in ("date", "date-time", "until") else str(value)


def from_jcal(node: list[Any]) -> Component:
    component = Component(node[0].upper(), children=[from_jcal(child) for child in node[2]])
    for name, parameters, kind, *values in node[1]:
        item = Property(jcal_value(kind, values), parameters.get("tzid", ""))
        component.properties.setdefault(name.upper(), []).append(item)
    return component


def read_feeds(folder: Path) -> list[Component]:
    calendars = [read_ics(path) for path in sorted(folder.rglob("*.ics"))]
    return calendars + [from_jcal(json.loads(path.read_bytes())) for path in sorted(folder.rglob("*.json"))]
