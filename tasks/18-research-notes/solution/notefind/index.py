"""Builds the index and answers queries from it."""

import json
import math
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from notefind import leaflet, org, similar
from notefind.text import Analyser

type Json = dict[str, Any]

CLAUSE = re.compile(r'(-?)(?:(tag|in|since|before):)?(?:"([^"]*)"|(\S+))')
LISTED = ["id", "title", "folder", "tags", "created", "length"]


def build(folder: str, index_path: str) -> None:
    sources = Path(folder)
    settings: Json = {
        "stopwords": (sources / "stopwords.txt").read_text("utf-8").split(),
        "spellings": dict(line.split("\t") for line in (sources / "spellings.tsv").read_text("utf-8").splitlines()[1:]),
    }
    analyser = Analyser(**settings)
    notes, tag_names = leaflet.read(sources / "leaflet.db")
    if (sources / "org-notes.zip").exists():
        newer, moved = org.read(sources / "org-notes.zip", tag_names)
        notes = newer + [note for note in notes if note.id not in moved]
    bodies = [analyser.terms(note.body) for note in notes]
    records = []
    postings = defaultdict(list)
    for number, (note, body, group) in enumerate(zip(notes, bodies, similar.labels(bodies), strict=True)):
        title = analyser.terms(note.title)
        # Spaces on both sides make a phrase a substring.
        fields = {"heading": f" {' '.join(title)} ", "body": f" {' '.join(body)} "}
        records.append(vars(note) | fields | {"length": 3 * len(title) + len(body), "group": group})
        for term in {*title, *body}:
            postings[term].append(number)
    Path(index_path).write_text(json.dumps({"settings": settings, "notes": records, "postings": postings}))


class Index:
    def __init__(self, index_path: str) -> None:
        stored = json.loads(Path(index_path).read_text())
        self._analyser = Analyser(**stored["settings"])
        self._notes: list[Json] = stored["notes"]
        self._postings: dict[str, list[int]] = defaultdict(list, stored["postings"])
        self._average = sum(note["length"] for note in self._notes) / len(self._notes)

    def notes(self) -> list[Json]:
        return [{name: note[name] for name in LISTED} for note in self._notes]

    def duplicates(self) -> list[list[str]]:
        groups = defaultdict(list)
        for note in sorted(self._notes, key=lambda note: (note["created"], note["id"])):
            groups[note["group"]].append(note["id"])
        return [group for group in groups.values() if len(group) > 1]

    def search(self, query: str, limit: int | None = 10, collapse: bool = True) -> list[Json]:
        matches, scored = self._matches(query)
        terms = sorted(set(scored))
        ranked = [(self._score(self._notes[number], terms), self._notes[number]) for number in matches]
        hits: dict[object, Json] = {}
        for score, note in sorted(ranked, key=lambda pair: (-round(pair[0], 6), pair[1]["id"])):
            key = note["group" if collapse else "id"]
            if key in hits:
                hits[key]["similar"] = sorted([*hits[key]["similar"], note["id"]])
            else:
                hits[key] = {"id": note["id"], "title": note["title"], "score": score, "similar": []}
        return list(hits.values())[:limit]

    def _matches(self, query: str) -> tuple[set[int], list[str]]:
        matches, scored, asked = set(range(len(self._notes))), [], False
        for minus, field, quoted, bare in CLAUSE.findall(query):
            if field:
                value = (quoted or bare).lower()
                found = {number for number in matches if passes(self._notes[number], field, value)}
            else:
                phrases = list(filter(None, map(self._analyser.terms, [quoted] if quoted else bare.split("|"))))
                if not phrases:
                    continue
                found = {number for phrase in phrases for number in self._having(phrase)}
                if not minus:
                    scored += [term for phrase in phrases for term in phrase]
            matches, asked = matches - found if minus else matches & found, True
        return matches if asked else set(), scored

    def _having(self, phrase: list[str]) -> list[int]:
        text = f" {' '.join(phrase)} "
        return [
            n for n in self._postings[phrase[0]] if text in self._notes[n]["heading"] or text in self._notes[n]["body"]
        ]

    def _score(self, note: Json, terms: list[str]) -> float:
        title, body, score = note["heading"].split(), note["body"].split(), 0.0
        for term in terms:
            tf, df = 3 * title.count(term) + body.count(term), len(self._postings[term])
            idf = math.log(1 + (len(self._notes) - df + 0.5) / (df + 0.5))
            score += idf * tf * 2.4 / (tf + 1.4 * (0.35 + 0.65 * note["length"] / self._average))
        return score


def passes(note: Json, field: str, value: str) -> bool:
    if field == "tag":
        return value in note["tags"]
    if field == "in":
        return f"{note['folder'].lower()}/".startswith(f"{value}/")
    return bool(note["created"] >= value) == (field == "since")
