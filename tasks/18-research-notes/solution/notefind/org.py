"""Reads a zip of Org files."""

import re
import zipfile
from pathlib import Path

from notefind.text import Note

NOT_PROSE = re.compile(
    r"^ *(?:#\+begin_src(?s:.*?)#\+end_src|:\w+:$(?s:.*?):END:|(?:SCHEDULED:|DEADLINE:|#[ +]).*)",
    re.IGNORECASE | re.MULTILINE,
)
LINK = re.compile(r"\[\[[^\]]*\](?:\[([^\]]*)\])?\]")
HEADING = re.compile(r"(?:\[#.\] )?(.*?)(?: +:(\S+):)?")


def setting(preamble: str, name: str) -> list[str]:
    return re.findall(r"\w+", " ".join(re.findall(rf"(?im)^#\+{name}:(.*)", preamble)))


def read(path: Path, tag_names: dict[str, str]) -> tuple[list[Note], set[str]]:
    """The notes that count, and the uids of the Leaflet notes that they replace."""
    with zipfile.ZipFile(path) as bundle:
        files = {name: bundle.read(name).decode() for name in bundle.namelist() if name.endswith(".org")}
    notes, moved = [], set()
    for name, text in files.items():
        preamble, *entries = re.split(r"(?m)^\* ", text)
        keywords, file_tags = setting(preamble, "todo"), setting(preamble, "filetags")
        for entry in entries:
            line, _, body = entry.partition("\n")
            first, _, rest = line.partition(" ")
            heading = HEADING.fullmatch((rest if first in keywords else line).strip())
            assert heading
            own = heading[2].split(":") if heading[2] else []
            if "ARCHIVE" in own:
                continue
            properties = dict(re.findall(r"(?m)^ *:(\w+): +(\S+)", body))
            if "LEAFLET" in properties:
                moved.add(properties["LEAFLET"])
            tags = sorted({tag_names.get(tag.lower(), tag.lower()) for tag in own + file_tags})
            folder, prose = f"Org/{name.removesuffix('.org')}", LINK.sub(r" \1 ", NOT_PROSE.sub("", body))
            notes.append(Note(properties["ID"], heading[1], folder, tags, properties["CREATED"][1:11], prose))
    return notes, moved
