"""Reads Leaflet's database."""

import contextlib
import json
import re
import sqlite3
import zlib
from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from notefind.text import Note

UNSEEN = re.compile(r"```.*?```|<!--.*?-->|~~.*?~~|!\[[^\]]*\]\([^)]*\)|\]\([^)]*\)", re.DOTALL)
FOLDERS = """
with recursive paths(id, path) as (
    select id, name from folders where parent is null and binned is null
    union all
    select folders.id, path || '/' || name from folders join paths on parent = paths.id where binned is null
)
"""
NOTES = """
select uid, title, path, created, format, body
from notes join paths on paths.id = folder join revisions on note = uid and number = head
where binned is null
"""


def block_text(node: dict[str, Any]) -> str:
    if node["type"] == "text":
        return " " if any(mark["type"] == "strike" for mark in node.get("marks", [])) else str(node["text"])
    if node["type"] == "code_block":
        return " "
    return f" {''.join(map(block_text, node.get('content', [])))} "


def prose(form: str, stored: str | bytes) -> str:
    body = zlib.decompress(stored).decode() if isinstance(stored, bytes) else stored
    if form == "blocks":
        return block_text(json.loads(body))
    if form == "clip":
        return re.sub(r"\f.*\n?", "", body).replace("-\n", "")
    return UNSEEN.sub(" ", body)


def read(path: Path) -> tuple[list[Note], dict[str, str]]:
    """The notes that count, and the present name of every tag."""
    with contextlib.closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
        tags = {key: (name.lower(), into) for key, name, into in db.execute("select id, name, merged_into from tags")}

        def final(key: int) -> str:
            name, into = tags[key]
            return final(into) if into else str(name)

        tagged = defaultdict(set)
        for uid, key in db.execute("select note, tag from note_tags"):
            tagged[uid].add(final(key))
        notes = []
        for uid, title, folder, seconds, form, body in db.execute(FOLDERS + NOTES):
            created = datetime(2001, 1, 1) + timedelta(seconds=seconds)
            notes.append(Note(uid, title, folder, sorted(tagged[uid]), str(created.date()), prose(form, body)))
    return notes, {name: final(key) for key, (name, _) in tags.items()}
