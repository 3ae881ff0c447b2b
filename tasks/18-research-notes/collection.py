"""The notes as lists of terms, and the answers that follow from them."""

import itertools
import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from language import PHRASES, Language, Terms

FOLDERS = [
    "Projects",
    "Projects/Fen",
    "Projects/Fen/Hydrology",
    "Projects/Fenced plots",
    "Field work",
    "Field work/Upper meadow",
    "Field work/Fen",
    "Reading",
    "Reading/Methods",
]
ORG_FOLDERS = ["Org/sites/fen", "Org/sites/ridge", "Org/lab", "Org/reading/2023", "Org/reading/2024"]
TAGS = ["drought", "grazing", "methods", "soil", "thesis", "pollination", "stats", "to read"]
OLD_TAGS = {"drought": ["dry", "droughts"], "methods": ["protocol", "howto"], "stats": ["statistics"]}

type Json = dict[str, Any]


@dataclass
class Note:
    id: str
    title: str
    title_terms: Terms
    body: Terms
    folder: str
    tags: list[str]
    created: date
    family: int
    """Notes of different families share too little to be near-duplicates."""

    @property
    def length(self) -> int:
        return 3 * len(self.title_terms) + len(self.body)

    def listed(self) -> Json:
        known = {"id": self.id, "title": self.title, "folder": self.folder, "tags": sorted(self.tags)}
        return known | {"created": str(self.created), "length": self.length}


class Author:
    def __init__(self, rng: random.Random) -> None:
        self.rng, self.language = rng, Language(rng)
        self.protocols = [self.language.terms(24) for _ in range(3)]
        self.written: list[Note] = []
        self._ids = iter(rng.sample(range(16**7, 16**8), 20000))

    def note(self, folders: list[str], body: Terms | None = None) -> Note:
        rng, family = self.rng, len(self.written)
        if body is None and family > 20 and rng.random() < 0.12:
            # Copies of copies drift, which makes chains, and pairs on both sides of the threshold.
            source = rng.choice(self.written[-40:] if rng.random() < 0.6 else self.written)
            body, family = list(source.body), source.family
            for _ in range(rng.choice([0, 1, 1, 2, 3, 5])):
                place = rng.randrange(len(body))
                body[place : place + rng.randint(0, 1)] = self.language.terms(1)
        elif body is None:
            body = (rng.choice(self.protocols) if rng.random() < 0.3 else []) + self.language.terms(rng.randint(22, 70))
        title = self.language.terms(rng.randint(2, 5))
        tags = rng.sample(TAGS[:-1] if folders is ORG_FOLDERS else TAGS, rng.randint(0, 3))
        created = date(2019, 1, 1) + timedelta(days=rng.randrange(2100))
        uid = f"{next(self._ids):x}"
        self.written.append(
            Note(uid, self.language.sentence(title), title, body, rng.choice(folders), tags, created, family)
        )
        return self.written[-1]


def groups(notes: list[Note]) -> list[list[str]]:
    families = defaultdict(list)
    for note in notes:
        families[note.family].append(note)
    found = []
    for family in (family for family in families.values() if len(family) > 1):
        runs = {note.id: set(zip(note.body, note.body[1:], note.body[2:], strict=False)) for note in family}
        label = {uid: uid for uid in runs}
        for one, other in itertools.combinations(runs, 2):
            if 5 * len(runs[one] & runs[other]) >= 4 * len(runs[one] | runs[other]):
                label = {uid: label[one] if old == label[other] else old for uid, old in label.items()}
        family.sort(key=lambda note: (note.created, note.id))
        found += [[note.id for note in family if label[note.id] == name] for name in sorted(set(label.values()))]
    return [group for group in found if len(group) > 1]


@dataclass(frozen=True)
class Query:
    text: str
    scored: Terms
    holds: Callable[[Note], bool]


class Oracle:
    """Makes queries whose meaning it knows, and answers them by reading every note."""

    def __init__(self, language: Language, notes: list[Note]) -> None:
        self.language, self.notes = language, notes
        self.terms = {note.id: {*note.title_terms, *note.body} for note in notes}
        self.df = Counter(itertools.chain.from_iterable(self.terms.values()))
        self.average = sum(note.length for note in notes) / len(notes)

    def has(self, note: Note, *phrase: str) -> bool:
        if not self.terms[note.id].issuperset(phrase):
            return False
        return len(phrase) == 1 or f" {' '.join(phrase)} " in f" {' '.join([*note.title_terms, '/', *note.body])} "

    def words(self) -> list[Query]:
        rng, spell = self.language.rng, self.language.spell

        def query(*terms: str) -> Query:
            return Query(" ".join(spell(list(terms))), list(terms), lambda note: self.terms[note.id].issuperset(terms))

        first, second = rng.sample(self.language.common, 2)
        return [
            query(rng.choice(self.language.taxa)),
            query(first, second),
            query(first, second, first),
            query("colour", "community"),
            query("névé", "fertiliser"),
        ]

    def operators(self) -> list[Query]:
        rng, has = self.language.rng, self.has
        phrase, (a, b, c) = rng.choice(PHRASES), rng.sample(self.language.common[:60], 3)
        x, y = rng.sample(self.language.taxa, 2)
        tag, day = rng.choice(list(OLD_TAGS)), rng.choice(self.notes).created
        quoted, end = f'"{" of the ".join(phrase).title()}"', day + timedelta(days=9)
        seam = rng.choice([note for note in self.notes if note.body])
        across = [seam.title_terms[-1], seam.body[0]]
        return [
            Query(f"{quoted} {a}", [*phrase, a], lambda n: has(n, *phrase) and has(n, a)),
            Query(
                f"{'-'.join(phrase)} -{b} tag:{tag.upper()}",
                phrase,
                lambda n: tag in n.tags and has(n, *phrase) and not has(n, b),
            ),
            Query(f"{x}|{y} -{quoted}", [x, y], lambda n: (has(n, x) or has(n, y)) and not has(n, *phrase)),
            Query(f"{a} {c} in:projects/fen", [a, c], lambda n: n.folder in FOLDERS[1:3] and has(n, a) and has(n, c)),
            Query(
                f'in:"Field work" tag:"to read" {b} -{a}|{c}',
                [b],
                lambda n: (
                    n.folder in FOLDERS[4:7] and "to read" in n.tags and has(n, b) and not (has(n, a) or has(n, c))
                ),
            ),
            Query(f"since:{day} before:{end} -tag:{tag}", [], lambda n: day <= n.created < end and tag not in n.tags),
            Query(f'"{" ".join(across)}"', across, lambda n: has(n, *across)),
            Query('the "of a"', [], lambda _: False),
        ]

    def ranked(self, query: Query) -> list[Json]:
        hits = []
        for note in filter(query.holds, self.notes):
            score = 0.0
            for term in sorted(set(query.scored)):
                tf, df = 3 * note.title_terms.count(term) + note.body.count(term), self.df[term]
                idf = math.log((len(self.notes) + 1) / (df + 0.5))
                score += idf * tf * 2.4 / (tf + 0.49 + 0.91 * note.length / self.average)
            hits.append((-round(score, 6), note.id, note.title))
        return [{"id": uid, "title": title, "score": abs(score)} for score, uid, title in sorted(hits)]

    def answers(self, queries: list[Query]) -> dict[str, list[Json]]:
        return {query.text: self.ranked(query) for query in queries}
