"""One week at the school as it really is, and the answers that follow."""

import math
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta
from fractions import Fraction
from typing import Any, NamedTuple

from cookbook import MAINS, PANTRY, PREPARATIONS, PUDDINGS, WORDS

YEARS = "R123456"
FORBIDDEN = {"": [], "Vegetarian": ["meat", "pork", "fish"], "Pescatarian": ["meat", "pork"], "No pork": ["pork"]}
SUBSTITUTES = {"butter": {"soya"}, "stock powder": {"mustard", "gluten"}}


class Spec(NamedTuple):
    since: date
    contains: set[str]
    traces: set[str]


class Recipe(NamedTuple):
    makes: int
    unit: str
    lines: dict[str, int]


class Pupil(NamedTuple):
    id: str
    year: str
    weekdays: list[int]
    diet: str
    allergies: dict[str, bool]
    """Whether traces matter too."""

    @property
    def infant(self) -> bool:
        return self.year in "R12"


class Lot(NamedTuple):
    use_by: date
    delivered: date
    code: str
    product: str
    packs: int
    size: int
    quarantined: bool


@dataclass
class School:
    days: list[date]
    first_lot: int
    recipes: dict[str, Recipe] = field(default_factory=dict)
    products: dict[str, str] = field(default_factory=dict)
    """By ingredient."""
    spares: dict[str, str] = field(default_factory=dict)
    """Products that could stand in for an ingredient's own."""
    specs: dict[str, list[Spec]] = field(default_factory=dict)
    pupils: list[Pupil] = field(default_factory=list)
    menu: dict[date, dict[str, list[str]]] = field(default_factory=dict)
    trips: list[tuple[date, str]] = field(default_factory=list)
    lots: list[Lot] = field(default_factory=list)
    substituted: dict[str, date] = field(default_factory=dict)
    recalled: set[tuple[str, str]] = field(default_factory=set)

    def product(self, ingredient: str, day: date) -> str:
        return (self.spares if day >= self.substituted.get(ingredient, date.max) else self.products)[ingredient]

    def flattened(self) -> dict[str, dict[str, Fraction]]:
        """The ingredients in one unit of each recipe. A recipe always comes after those that it uses."""
        flat = {name: {name: Fraction(1)} for name in PANTRY}
        for title, recipe in self.recipes.items():
            flat[title] = defaultdict(Fraction)
            for part, amount in recipe.lines.items():
                for name, share in flat[part].items():
                    flat[title][name] += share * amount / recipe.makes
        return {title: flat[title] for title in self.recipes}

    def labels(self, day: date) -> dict[str, dict[str, list[str]]]:
        labels = {}
        for title, names in self.flattened().items():
            contains, traces = set[str](), set[str]()
            for name in names:
                issued = [spec for spec in self.specs[self.product(name, day)] if spec.since <= day]
                contains |= issued[-1].contains if issued else set(WORDS)
                traces |= issued[-1].traces if issued else set()
            labels[title] = {"contains": sorted(contains), "may_contain": sorted(traces - contains)}
        return labels

    def servings(self, day: date) -> dict[str, dict[str, str | None]]:
        labels, flat = self.labels(day), self.flattened()

        def suits(pupil: Pupil, dish: str) -> bool:
            return not (
                any(allergen in pupil.allergies for allergen in labels[dish]["contains"])
                or any(pupil.allergies.get(allergen) for allergen in labels[dish]["may_contain"])
                or any(PANTRY[name].animal in FORBIDDEN[pupil.diet] for name in flat[dish])
            )

        return {
            pupil.id: {
                course: next((dish for dish in dishes if suits(pupil, dish)), None)
                for course, dishes in self.menu[day].items()
            }
            for pupil in self.pupils
            if day.weekday() in pupil.weekdays and (day, pupil.year) not in self.trips
        }

    def needs(self, day: date) -> dict[str, int]:
        servings, flat = self.servings(day), self.flattened()
        quarters: Counter[str] = Counter()
        for pupil in self.pupils:
            quarters.update({dish: 4 - pupil.infant for dish in servings.get(pupil.id, {}).values() if dish})
        totals = {
            name: sum(flat[dish].get(name, 0) * Fraction(n, 4) for dish, n in quarters.items()) for name in PANTRY
        }
        return {self.product(name, day): math.ceil(total) for name, total in totals.items() if total}

    def picks(self) -> dict[str, Any]:
        left = {lot: lot.packs * lot.size for lot in sorted(self.lots) if not lot.quarantined}
        week = {}
        for day in self.days:
            wanted = Counter(self.needs(day))
            take: dict[str, dict[str, int]] = {}
            for lot in left:
                amount = min(left[lot], wanted[lot.product])
                if amount and lot.delivered <= day <= lot.use_by and (lot.product, lot.code) not in self.recalled:
                    take.setdefault(lot.product, {})[lot.code] = amount
                    left[lot] -= amount
                    wanted[lot.product] -= amount
            week[str(day)] = {"take": take, "short": dict(+wanted)}
        return week

    def answers(self) -> dict[str, Any]:
        methods = {"allergens": self.labels, "servings": self.servings, "needs": self.needs}
        daily = {name: {str(day): method(day) for day in self.days} for name, method in methods.items()}
        return {**daily, "picks": self.picks()}


def invent_recipe(rng: random.Random, makes: int, unit: str, text: str) -> Recipe:
    lines = {}
    for line in text.split(", "):
        name, _, typical = line.rpartition(" ")
        amount = int(typical.rstrip("?"))
        if not typical.endswith("?") or rng.random() < 0.6:
            lines[name] = amount + rng.randint(-1, 2) * (250 if amount >= 750 else 5 if amount >= 30 else 1)
    return Recipe(makes, unit, lines)


def invent_products(rng: random.Random, school: School, edge: bool) -> None:
    monday = school.days[0]
    numbers = rng.sample(range(100, 999), len(PANTRY) + len(SUBSTITUTES))
    plain = ("potatoes", "butter beans", "rapeseed oil", "apples", "caster sugar", "onions", "carrots")
    for index, name in enumerate([*PANTRY, *SUBSTITUTES]):
        code = f"F{numbers[index]}" if index % 2 else f"BW-2{numbers[index]}"
        spare = index >= len(PANTRY)
        (school.spares if spare else school.products)[name] = code
        usual = SUBSTITUTES[name] if spare else set(PANTRY[name].allergens.split())
        starts = [monday - timedelta(rng.randint(200, 400)), monday - timedelta(rng.randint(30, 90))]
        starts += [monday + timedelta(rng.randint(1, 8))] * (index % 3 == 0)
        school.specs[code] = []
        for since in starts:
            extra = rng.sample(sorted(set(WORDS) - usual), 3)
            contains = usual | set(extra[: name not in plain and rng.random() < 0.15])
            school.specs[code].append(Spec(since, contains, set(extra[1 : rng.choice([1, 1, 1, 2, 3])])))
    if edge:
        school.specs[school.products["carrots"]] = []
        school.specs[school.products["rice"]] = [Spec(school.days[2], set(), set())]
        school.specs[school.products["whole milk"]] = [Spec(school.days[3], {"milk"}, set())]


def invent_stock(rng: random.Random, school: School) -> None:
    week = sum((Counter(school.needs(day)) for day in school.days), Counter[str]())
    for name, product in [*school.products.items(), *school.spares.items()]:
        size = {"g": rng.choice([250, 500, 2500]), "ml": rng.choice([500, 2000]), "each": 30}[PANTRY[name].unit]
        for number in rng.sample(range(4, 9), 5):
            delivered = school.days[0] + timedelta(rng.choice([-9, -6, -6, -3, 0, 2]))
            use_by = max(delivered, school.days[0] + timedelta(rng.choice([-1, 1, 3, 20, 20, 45])))
            packs = 1 + int(week[school.products[name]] * rng.uniform(0.1, 0.6) / size)
            code = f"L{school.first_lot + number}"
            school.lots.append(Lot(use_by, delivered, code, product, packs, size, rng.random() < 0.08))


def invent(seed: int, edge: bool) -> School:
    rng = random.Random(seed)
    monday = date(2025, 1, 27) + timedelta(weeks=rng.randrange(40))
    school = School([monday + timedelta(n) for n in range(5)], first_lot=rng.randint(3000, 8000))
    for title, (unit, text) in PREPARATIONS.items():
        school.recipes[title] = invent_recipe(rng, rng.choice([1750, 2000, 2250, 2500]), unit, text)
    for title, text in (MAINS | PUDDINGS).items():
        school.recipes[title] = invent_recipe(rng, rng.choice([18, 20, 24]), "portions", text)
    invent_products(rng, school, edge)

    common = [*WORDS, *["milk", "egg", "gluten", "peanuts", "sesame"] * 3]
    for number in sorted(rng.sample(range(1000, 2000), 320)):
        allergies = {allergen: rng.random() < 0.5 for allergen in rng.sample(common, rng.choice([0, 0, 0, 0, 1, 2]))}
        if "crustaceans" in allergies:
            allergies["molluscs"] = allergies["crustaceans"]
        weekdays = sorted(rng.sample(range(5), rng.choice([5, 5, 5, 4, 3, 1, 0])))
        diet = rng.choices(list(FORBIDDEN), [14, 3, 1, 2])[0]
        school.pupils.append(Pupil(f"P{number}", rng.choice(YEARS), weekdays, diet, allergies))
    mains, puddings = list(MAINS), list(PUDDINGS)
    for day, meat, meatless in zip(school.days, rng.sample(mains[:5], 5), rng.sample(mains[5:10], 5), strict=True):
        sweet = [rng.choice(puddings[:4]), *rng.sample(puddings[4:], rng.randint(1, 2))]
        school.menu[day] = {"main": [meat, meatless, mains[-1]], "pudding": sweet}
    school.trips = [(school.days[1], "R"), *((school.days[3], year) for year in rng.sample(YEARS, 2))]
    invent_stock(rng, school)
    return school
