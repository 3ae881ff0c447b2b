"""Three recalls, and three weeks of cooking in which each batch knows which of them it carries."""

import contextlib
import random
import sqlite3
from collections import defaultdict
from datetime import date, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from cookbook import PANTRY, WORDS
from school import School

from kit import write, write_csv

SCHEMA = """
CREATE TABLE batch (
    id INTEGER PRIMARY KEY,
    recipe TEXT NOT NULL,
    made_on TEXT NOT NULL
);
CREATE TABLE used_product (
    batch INTEGER NOT NULL REFERENCES batch,
    product TEXT NOT NULL,
    lot TEXT  -- Typed by the cook: any case, stray spaces, with or without the L. NULL, blank or ? if not noted.
);
CREATE TABLE used_batch (  -- Part of `source` went into `batch`: a sauce into a dish, or leftovers into a fresh pot.
    batch INTEGER NOT NULL REFERENCES batch,
    source INTEGER NOT NULL REFERENCES batch
);
CREATE TABLE meal (
    pupil TEXT NOT NULL,
    served_on TEXT NOT NULL,
    batch INTEGER NOT NULL REFERENCES batch,
    outcome TEXT NOT NULL  -- 'eaten' or 'part eaten'; 'absent' and 'refused' mean that they had none of it.
);
"""
NOTICE = """\
{heading}

Reference: {reference}
Product:   {product} ({name})
Reason:    {reason}
Lots:      {lots}

Stop using the lots above and hold them for collection. Lot {clear} has been tested and is not affected.
"""


class Recall(NamedTuple):
    reference: str
    ingredient: str
    allergen: str
    issues: list[list[range]]
    """The lot numbers in each notice."""

    @property
    def lots(self) -> set[int]:
        return {number for spans in self.issues for span in spans for number in span}


class History:
    def __init__(self, rng: random.Random, school: School, recalls: list[Recall], database: sqlite3.Connection) -> None:
        self.rng, self.school, self.recalls, self.database = rng, school, recalls, database
        self.carries: dict[int, set[str]] = {}
        self.latest: dict[str, tuple[int, date]] = {}

    def cook(self, title: str, day: date, lot: int) -> int:
        rng, previous = self.rng, self.latest.get(title)
        sauce = self.school.recipes[title].unit != "portions"
        if previous and (day - previous[1]).days <= sauce:
            return previous[0]
        parts = self.school.recipes[title].lines
        sources = [self.cook(part, day, lot) for part in parts if part not in PANTRY]
        if previous and sauce and (day - previous[1]).days <= 3 and rng.random() < 0.5:
            sources.append(previous[0])
        batch = len(self.carries) + 1
        self.latest[title] = batch, day
        self.carries[batch] = {reference for source in sources for reference in self.carries[source]}
        self.database.execute("INSERT INTO batch VALUES (?, ?, ?)", (batch, title, str(day)))
        self.database.executemany("INSERT INTO used_batch VALUES (?, ?)", [(batch, source) for source in sources])
        for name in (part for part in parts if part in PANTRY):
            noted = rng.random() > 0.1
            typed = rng.choice([f"L{lot}", f"L{lot}", f"l{lot}", f" L {lot}", f"{lot} "] if noted else [None, "", "?"])
            self.database.execute(
                "INSERT INTO used_product VALUES (?, ?, ?)", (batch, self.school.products[name], typed)
            )
            self.carries[batch] |= {
                r.reference for r in self.recalls if r.ingredient == name and (lot in r.lots or not noted)
            }
        return batch

    def serve_three_weeks(self) -> list[tuple[str, date, int]]:
        """Returns the meals that were eaten."""
        eaten = []
        for index in range(15):
            alike = self.school.days[index % 5]
            day = alike - timedelta(weeks=3 - index // 5)
            for pupil, courses in self.school.servings(alike).items():
                for dish in filter(None, courses.values()):
                    batch = self.cook(dish, day, self.school.first_lot + index // 3)
                    outcome = self.rng.choices(["eaten", "part eaten", "absent", "refused"], [80, 10, 5, 5])[0]
                    self.database.execute("INSERT INTO meal VALUES (?, ?, ?, ?)", (pupil, str(day), batch, outcome))
                    if outcome.endswith("eaten"):
                        eaten.append((pupil, day, batch))
        return eaten


def write_notices(folder: Path, rng: random.Random, school: School) -> list[Recall]:
    def lots(first: int, last: int) -> range:
        return range(school.first_lot + first, school.first_lot + last + 1)

    references = [f"RC-{number}" for number in rng.sample(range(100, 999), 3)]
    recalls = [
        Recall(references[0], "stock powder", rng.choice(["sesame", "peanuts"]), [[lots(1, 1)], [lots(4, 6)]]),
        Recall(references[1], "butter", "", [[lots(3, 5), lots(7, 7)]]),
        Recall(references[2], "dried pasta", "egg", [[lots(0, 0), lots(2, 2), lots(5, 7)]]),
    ]
    for recall in recalls:
        product = school.products[recall.ingredient]
        school.recalled |= {(product, f"L{number}") for number in recall.lots}
        reason = (
            f"Undeclared {rng.choice(WORDS[recall.allergen])}" if recall.allergen else "Listeria found at the dairy"
        )
        for issue, spans in enumerate(recall.issues, 1):
            text = NOTICE.format(
                heading="PRODUCT RECALL" + (": FURTHER LOTS" if issue > 1 else ""),
                reference=recall.reference,
                product=product,
                name=recall.ingredient,
                reason=reason,
                lots=", ".join(f"L{span[0]}" + (f" to L{span[-1]}" if len(span) > 1 else "") for span in spans),
                clear=f"L{school.first_lot + 8}",
            )
            write(folder / f"notice-{recall.reference}-{issue}.txt", text)
    return recalls


def write_recall(folder: Path, rng: random.Random, school: School) -> dict[str, Any]:
    """Puts the recalls and substitutions into `school`, and returns each recall's trace."""
    recalls = write_notices(folder, rng, school)
    with contextlib.closing(sqlite3.connect(folder / "production.db")) as database, database:
        database.executescript(SCHEMA)
        history = History(rng, school, recalls, database)
        eaten = history.serve_three_weeks()
    school.substituted = {name: rng.choice(school.days[1:4]) for name in school.spares}
    rows = [(name, school.spares[name], f"{since:%d/%m/%Y}") for name, since in school.substituted.items()]
    write_csv(folder / "substitutes.csv", ["ingredient", "product", "from"], rows)

    traces = {}
    for recall in recalls:
        dates = defaultdict(set)
        for pupil, day, batch in eaten:
            if recall.reference in history.carries[batch]:
                dates[pupil].add(str(day))
        at_risk = [p.id for p in school.pupils if (recall.allergen in p.allergies if recall.allergen else p.infant)]
        traces[recall.reference] = {
            "batches": [batch for batch, carried in history.carries.items() if recall.reference in carried],
            "pupils": {pupil: sorted(days) for pupil, days in dates.items()},
            "call_first": [pupil for pupil in at_risk if pupil in dates],
        }
    return traces
