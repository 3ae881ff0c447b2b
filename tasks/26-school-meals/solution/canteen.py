"""Allergens, servings, quantities and recalls for a week of school dinners."""

import contextlib
import csv
import math
import re
import sqlite3
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from fractions import Fraction
from pathlib import Path
from typing import Any

UNITS = {"kg": 1000, "l": 1000, "g": 1, "ml": 1, "tsp": 5, "tbsp": 15, None: 1}
AMOUNT = re.compile(r"([\d./¼½¾ ]+)(?:(kg|g|ml|l|tsp|tbsp)\b)? *(.*)")
FORBIDDEN = {"Vegetarian": {"meat", "pork", "fish"}, "Pescatarian": {"meat", "pork"}, "No pork": {"pork"}}
INFANTS = ("R", "1", "2")


@dataclass
class Card:
    title: str
    makes: Fraction
    lines: list[tuple[Fraction, str]]


@dataclass
class Recall:
    product: str
    reason: str
    lots: set[int] = field(default_factory=set)


def measure(text: str) -> tuple[Fraction, str]:
    """An amount in g, ml or items, and the words after it."""
    match = AMOUNT.match(text)
    if not match:
        raise ValueError(f"no amount in {text!r}")
    parts = re.findall(r"[\d./]+|[¼½¾]", match[1])
    number = sum((Fraction(unicodedata.numeric(part) if part in "¼½¾" else part) for part in parts), Fraction())
    return number * UNITS[match[2]], match[3]


def day_of(text: str) -> date:
    return datetime.strptime(text, "%d/%m/%Y").date()


def read_card(text: str) -> Card:
    head, _, rest = text.partition("## Ingredients")
    title, size = filter(None, head.splitlines())
    lines = [measure(line) for line in re.findall(r"^- ([^,\n]*)", rest.partition("## Method")[0], re.MULTILINE)]
    return Card(title[2:], measure(size.partition(" ")[2])[0], [(amount, name.lower()) for amount, name in lines])


class Kitchen:
    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        self._words: dict[str, set[str]] = defaultdict(set)
        for allergen, words in (line.split(": ") for line in self._text("allergen-words.txt").splitlines()):
            for word in words.split(", "):
                self._words[word].add(allergen)
        pantry = self._table("pantry.csv")
        self._pantry = {row[column]: row for row in pantry for column in ("ingredient", "also_called") if row[column]}
        cards = [read_card(path.read_text("utf-8")) for path in self._folder.glob("recipes/*.md")]
        self._cards = {card.title.lower(): card for card in cards}
        self._specs = self._read_specs()
        self._menu = self._read_menu()
        self._pupils = {row["pupil"]: row for row in self._table("pupils.csv")}
        self._allergies: dict[str, set[str]] = defaultdict(set)
        self._no_traces: dict[str, set[str]] = defaultdict(set)
        for row in self._table("medical.csv"):
            if row["status"] == "current":
                self._allergies[row["pupil"]] |= self._named(row["note"])
                if row["avoid_traces"] == "yes":
                    self._no_traces[row["pupil"]] |= self._named(row["note"])
        self._recalls = self._read_recalls()
        self._substitutes = self._table("recall/substitutes.csv") if self._recalls else []

    def _text(self, name: str) -> str:
        return (self._folder / name).read_text("utf-8")

    def _table(self, name: str, skip: int = 0) -> list[dict[str, str]]:
        return list(csv.DictReader(self._text(name).splitlines()[skip:]))

    def _named(self, text: str) -> set[str]:
        return {allergen for word in re.findall(r"\w+", text.lower()) for allergen in self._words.get(word, ())}

    def _read_specs(self) -> dict[str, dict[date, tuple[set[str], set[str]]]]:
        specs: dict[str, dict[date, tuple[set[str], set[str]]]] = defaultdict(dict)
        for row in self._table("specs/brackwater.csv", skip=2):
            contains, traces = (" ".join(column for column in row if row[column] == mark) for mark in ("Y", "MC"))
            specs[row["Code"]][day_of(row["Effective"])] = self._named(contains), self._named(traces)
        for label in self._text("specs/fenwick-labels.txt").strip().split("\n\n"):
            heading, valid, *lines = label.splitlines()
            ingredients, _, rest = " ".join(lines).partition(".")
            contains = " ".join(re.findall(r"\b[A-Z]+\b", ingredients))
            traces = " ".join(re.findall(r"May contain ([^.]*)", rest))
            since = datetime.strptime(valid, "Valid from %d %B %Y").date()
            specs[heading.split()[0]][since] = self._named(contains), self._named(traces)
        return specs

    def _read_menu(self) -> dict[date, dict[str, list[str]]]:
        menu: dict[date, dict[str, list[str]]] = {}
        for line in self._text("menu.txt").lower().splitlines():
            if line.startswith(" "):
                course, dishes = line.strip().split(": ")
                menu[next(reversed(menu))][course] = [self._cards[dish].title for dish in dishes.split(" / ")]
            else:
                menu[day_of(line.split()[1])] = {}
        return menu

    def _read_recalls(self) -> dict[str, Recall]:
        recalls: dict[str, Recall] = {}
        for path in self._folder.glob("recall/notice-*.txt"):
            notice = dict(re.findall(r"^(\w+): +(.*)", path.read_text("utf-8"), re.MULTILINE))
            recall = recalls.setdefault(notice["Reference"], Recall(notice["Product"].split()[0], notice["Reason"]))
            for first, last in re.findall(r"L(\d+)(?: to L(\d+))?", notice["Lots"]):
                recall.lots.update(range(int(first), int(last or first) + 1))
        return recalls

    def _ingredients(self, recipe: str, wanted: Fraction = Fraction(1)) -> Iterator[tuple[dict[str, str], Fraction]]:
        """Rows of the pantry list, each with an amount. One may come up more than once."""
        card = self._cards[recipe.lower()]
        for amount, name in card.lines:
            if name in self._cards:
                yield from self._ingredients(name, amount * wanted / card.makes)
            else:
                yield self._pantry[name], amount * wanted / card.makes

    def _product(self, item: dict[str, str], day: date) -> str:
        for row in self._substitutes:
            if row["ingredient"] == item["ingredient"] and day_of(row["from"]) <= day:
                return row["product"]
        return item["product"]

    def allergens(self, recipe: str, day: date) -> dict[str, list[str]]:
        contains, traces = set[str](), set[str]()
        for item, _ in self._ingredients(recipe):
            specs = self._specs[self._product(item, day)]
            if started := [since for since in specs if since <= day]:
                contains |= specs[max(started)][0]
                traces |= specs[max(started)][1]
            else:
                contains.update(*self._words.values())
        return {"contains": sorted(contains), "may_contain": sorted(traces - contains)}

    def servings(self, day: date) -> dict[str, dict[str, str | None]]:
        courses = self._menu[day]
        labels = {dish: self.allergens(dish, day) for dishes in courses.values() for dish in dishes}
        animals = {dish: {item["animal"] for item, _ in self._ingredients(dish)} for dish in labels}
        trips = [row["years"].split(" & ") for row in self._table("trips.csv") if day_of(row["date"]) == day]

        def suits(pupil: str, dish: str) -> bool:
            return (
                self._allergies[pupil].isdisjoint(labels[dish]["contains"])
                and self._no_traces[pupil].isdisjoint(labels[dish]["may_contain"])
                and animals[dish].isdisjoint(FORBIDDEN.get(self._pupils[pupil]["diet"], ()))
            )

        return {
            pupil: {course: next((d for d in dishes if suits(pupil, d)), None) for course, dishes in courses.items()}
            for pupil, row in self._pupils.items()
            if {"all", f"{day:%a}"} & set(row["dinners"].split()) and not any(row["year"] in years for years in trips)
        }

    def needs(self, day: date) -> dict[str, int]:
        portions: dict[str, Fraction] = defaultdict(Fraction)
        for pupil, meal in self.servings(day).items():
            for dish in filter(None, meal.values()):
                portions[dish] += Fraction(3, 4) if self._pupils[pupil]["year"] in INFANTS else 1
        totals: dict[str, Fraction] = defaultdict(Fraction)
        for dish, wanted in portions.items():
            for item, amount in self._ingredients(dish, wanted):
                totals[self._product(item, day)] += amount
        return {product: math.ceil(total) for product, total in totals.items()}

    def picks(self) -> dict[str, dict[str, Any]]:
        recalled = {(recall.product, f"L{lot}") for recall in self._recalls.values() for lot in recall.lots}
        lots, left = [], {}
        for row in self._table("stock.csv"):
            if "QUARANTINED" not in row["note"] and (row["product"], row["lot"]) not in recalled:
                lots.append((day_of(row["use_by"]), day_of(row["delivered"]), row["lot"], row["product"]))
                packs, size = row["quantity"].split(" x ")
                left[row["product"], row["lot"]] = int(int(packs) * measure(size)[0])
        week: dict[str, dict[str, Any]] = {}
        for day in sorted(self._menu):
            short = Counter(self.needs(day))
            take: dict[str, dict[str, int]] = {}
            for use_by, delivered, lot, product in sorted(lots):
                if delivered <= day <= use_by and (amount := min(short[product], left[product, lot])):
                    take.setdefault(product, {})[lot] = amount
                    short[product] -= amount
                    left[product, lot] -= amount
            week[str(day)] = {"take": take, "short": dict(+short)}
        return week

    def trace(self, reference: str) -> dict[str, Any]:
        recall = self._recalls[reference]
        address = (self._folder / "recall/production.db").resolve().as_uri()
        with contextlib.closing(sqlite3.connect(f"{address}?mode=ro", uri=True)) as database:
            uses = database.execute(
                "SELECT batch, lot FROM used_product WHERE product = ?", [recall.product]
            ).fetchall()
            links = database.execute("SELECT batch, source FROM used_batch").fetchall()
            meals = database.execute("SELECT pupil, served_on, batch FROM meal WHERE outcome LIKE '%eaten'").fetchall()
        affected = set()
        for batch, typed in uses:
            digits = re.sub(r"\D", "", typed or "")
            if not digits or int(digits) in recall.lots:
                affected.add(batch)
        while more := {batch for batch, source in links if source in affected} - affected:
            affected |= more
        dates = defaultdict(set)
        for pupil, day, batch in meals:
            if batch in affected:
                dates[pupil].add(day)
        if recall.reason.startswith("Undeclared"):
            urgent = [pupil for pupil in dates if self._allergies[pupil] & self._named(recall.reason)]
        else:
            urgent = [pupil for pupil in dates if self._pupils[pupil]["year"] in INFANTS]
        pupils = {pupil: sorted(days) for pupil, days in dates.items()}
        return {"batches": sorted(affected), "pupils": pupils, "call_first": sorted(urgent)}
