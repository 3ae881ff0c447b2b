"""Reads the three old kinds of front matter, and writes the house kind."""

import csv
import json
import re
import tomllib
from datetime import datetime
from pathlib import Path
from typing import Any

INPUTS = Path("inputs")

type Fields = dict[str, Any]


def scalar(text: str) -> str:
    text = text.strip()
    if text.startswith('"'):
        return str(json.loads(text))
    return text[1:-1].replace("''", "'") if text.startswith("'") else text


def simple_yaml(lines: list[str]) -> Fields:
    fields: Fields = {}
    key = ""
    for line in lines:
        if item := re.match(r"\s*- (.*)", line):
            fields[key] = [*fields[key], scalar(item[1])]
        elif pair := re.match(r"(\w+):(.*)", line):
            key, value = pair[1].lower(), pair[2].strip()
            fields[key] = [scalar(item) for item in value[1:-1].split(",")] if value.startswith("[") else scalar(value)
    return fields


def split(lines: list[str]) -> tuple[Fields, int]:
    """The fields, and how many lines they take."""
    bare = [line.rstrip() for line in lines]
    if bare[0] in ("---", "+++"):
        end = bare.index(bare[0], 1)
        return simple_yaml(bare[1:end]) if bare[0] == "---" else tomllib.loads("\n".join(bare[1:end])), end + 1
    if bare[0].startswith("Title:"):
        end = bare.index("")
        return simple_yaml(bare[:end]), end
    return {}, 0


def listing(name: str) -> list[str]:
    return [line for line in (INPUTS / name).read_text("utf-8").splitlines() if line and not line.startswith("#")]


class HouseStyle:
    def __init__(self) -> None:
        with (INPUTS / "people.csv").open(encoding="utf-8", newline="") as file:
            self.people = {row[key].lower(): row for row in csv.DictReader(file) for key in ("handle", "name", "email")}
        self.owners = dict(line.split() for line in listing("OWNERS"))
        names = [re.split(r"[:,] *", line.lower()) for line in listing("tags.txt")]
        self.tags = {name: group[0] for group in names for name in group}

    def owner(self, path: str, named: str) -> str:
        folder = max((folder for folder in self.owners if f"/{path}".startswith(folder)), key=len)
        person = self.people.get(named.lower()) or self.people[self.owners[folder]]
        while person["status"] == "left":
            person = self.people[person["handed_over_to"]]
        return person["handle"]

    def lines(self, path: str, title: str, fields: Fields) -> list[str]:
        names: list[str] = []
        for key in "tags", "keywords", "categories":
            value = fields.get(key, [])
            names += value.split(",") if isinstance(value, str) else value
        tags = sorted({tag for name in names if (tag := self.tags.get(name.strip().lower()))})
        lines = [
            f"title: {json.dumps(title, ensure_ascii=False)}",
            f"owner: {self.owner(path, fields.get('owner') or fields.get('author', ''))}",
            f"tags: [{', '.join(tags)}]",
        ]
        if when := str(fields.get("updated") or fields.get("lastmod") or fields.get("date", "")):
            day = when[:10].replace("/", "-") if when[:4].isdigit() else datetime.strptime(when, "%d %B %Y").date()
            lines.append(f"updated: {day}")
        if str(fields.get("draft")).lower() == "true" or fields.get("status", "").lower() == "draft":
            lines.append("draft: true")
        return ["---", *lines, "---"]
