"""Leaflet's notes in the first stage and the Org notes in the second, with the answers for each collection."""

import functools
import json
import random
from pathlib import Path

import leaflet
import org
from collection import FOLDERS, ORG_FOLDERS, Author, Json, Note, Oracle, groups
from language import SPELLINGS, STOPWORDS

from kit import csv_text, write

type Stage = tuple[dict[str, str | bytes], Json]


def stubs(author: Author, folders: list[str]) -> list[Note]:
    """Pairs of identical bodies with no term, one, two and three. Only the last have a shingle."""
    made = []
    for size in range(4):
        body = author.rng.sample(author.language.taxa, size)
        made += [author.note(folders, body), author.note(folders, body)]
        if size == 3:
            made[-1].family = made[-2].family
    return made


def saved_searches(oracle: Oracle) -> str:
    answers = oracle.answers(oracle.words() + oracle.operators()[:6])
    saved = [{"query": text, "matches": len(hits), "first": hits[:3]} for text, hits in answers.items()]
    return json.dumps(saved, indent=1, ensure_ascii=False) + "\n"


@functools.cache
def stages(seed: int, edge: bool) -> list[Stage]:
    author = Author(random.Random(seed))
    rng, language, size = author.rng, author.language, 200 if edge else 8000
    notes = [author.note(FOLDERS) for _ in range(size)]
    binned = [author.note(leaflet.BINNED_FOLDERS if turn % 2 else FOLDERS) for turn in range(size // 25)]
    newer, archived = ([author.note(ORG_FOLDERS) for _ in range(count)] for count in (size // 8, size // 100))
    moved = {}
    for old in rng.sample(notes, size // 50):
        newer.append(author.note(ORG_FOLDERS, old.body))
        newer[-1].family = old.family
        moved[newer[-1].id] = old.id
    if edge:
        notes += stubs(author, FOLDERS)
        newer += stubs(author, ORG_FOLDERS)
    for turn, note in enumerate(newer):
        if (tag := org.FILE_TAGS.get(note.folder)) and tag not in note.tags:
            note.tags.append(tag)
        # This looks like a to-do keyword, but no file declares it.
        if turn % 25 == 0:
            note.title, note.title_terms = f"NDVI {note.title}", ["ndvi", *note.title_terms]

    oracle = Oracle(language, notes)
    files: dict[str, str | bytes] = {
        "leaflet.db": leaflet.database(language, notes, binned),
        "stopwords.txt": "".join(f"{word}\n" for word in sorted(STOPWORDS)),
        "spellings.tsv": csv_text(["variant", "preferred"], SPELLINGS.items(), delimiter="\t"),
        "saved-searches.json": saved_searches(oracle),
    }
    first = {
        "notes": [note.listed() for note in notes],
        "words": oracle.answers(oracle.words() + oracle.words()),
        "operators": oracle.answers(oracle.operators() + oracle.operators()),
    }
    replaced = set(moved.values())
    together = [note for note in notes if note.id not in replaced] + newer
    oracle = Oracle(language, together)
    second = {
        "notes": [note.listed() for note in together],
        "words": oracle.answers(oracle.words() + oracle.operators()),
        "groups": groups(together),
    }
    return [(files, first), ({"org-notes.zip": org.archive(language, newer, archived, moved)}, second)]


def generate(out: Path, seed: int, stage: int, edge: bool) -> Json:
    files, truth = stages(seed, edge)[stage - 1]
    for name, content in files.items():
        write(out / "inputs" / name, content)
    return truth
