"""The week's files, as the cook, the suppliers, the office and the nurse keep them."""

import random
import textwrap
from pathlib import Path

from cookbook import PANTRY, WORDS
from school import School, Spec

from kit import csv_text, write, write_csv

FILLERS = ["water", "salt", "coconut milk powder", "nutmeg", "colour (E160a)", "UHT starch", "oyster mushroom extract"]
NOT_FOOD = ["Asthma, blue inhaler", "Hay fever", "Allergic to penicillin", "Reacts to coconuts and kiwi", "Eczema"]


def amount_text(rng: random.Random, amount: int, unit: str) -> str:
    if unit == "each":
        return str(amount)
    if unit == "ml" and amount < 100 and amount % 5 == 0:
        return f"{amount // 5} tsp" if amount % 15 else f"{amount // 15} tbsp"
    if amount < 500 or amount % 250:
        return f"{amount}{rng.choice(['', ' '])}{unit}"
    whole, quarters = divmod(amount // 250, 4)
    forms = [
        f"{amount / 1000:g}",
        f"{whole or ''}{['', '¼', '½', '¾'][quarters]}",
        f"{whole or ''} {['', '1/4', '1/2', '3/4'][quarters]}".strip(),
    ]
    return f"{rng.choice(forms)} {'kg' if unit == 'g' else 'l'}"


def write_recipes(folder: Path, rng: random.Random, school: School) -> None:
    for number, (title, recipe) in zip(
        rng.sample(range(1, 99), len(school.recipes)), school.recipes.items(), strict=True
    ):
        dish = recipe.unit == "portions"
        size = f"Serves {recipe.makes}" if dish else f"Makes {amount_text(rng, recipe.makes, recipe.unit)}"
        lines = [f"# {title}", "", size, "", "## Ingredients", ""]
        for name, amount in recipe.lines.items():
            if name in PANTRY:
                unit, called = PANTRY[name].unit, rng.choice([name, PANTRY[name].alias or name, name.capitalize()])
            else:
                unit, called = school.recipes[name].unit, rng.choice([name, name.lower()])
            remark = rng.choice(["", "", "", "", ", weighed out the day before", ", at room temperature"])
            lines.append(f"- {amount_text(rng, amount, unit)} {called}{remark}")
        lines += ["", "## Method", "", "- Combine in the order given and cook through.", "- 2 probes must read 75 °C."]
        write(folder / f"card-{number:02}.md", "\n".join(lines) + "\n")


def label(rng: random.Random, code: str, name: str, spec: Spec) -> str:
    parts = [
        rng.choice(["{}", "{} extract", "flavouring ({})"]).format(WORDS[a][0].upper()) for a in sorted(spec.contains)
    ]
    text = f"Ingredients: {', '.join([name, *parts, *rng.sample(FILLERS, 2)])}."
    if spec.traces:
        words = (rng.choice([str.lower, str.upper])(rng.choice(WORDS[a][:2])) for a in sorted(spec.traces))
        text += f" May contain {' and '.join(words)}."
    text += rng.choice(["", " Store in a cool place.", " Serving idea: try it with fish or eggs."])
    return f"{code} {name.title()}\nValid from {spec.since:%-d %B %Y}\n{textwrap.fill(text, 64)}\n"


def write_specs(folder: Path, rng: random.Random, school: School) -> None:
    labels, grid = [], []
    names = {code: name for name, code in school.products.items()}
    names |= {code: f"alternative {name}" for name, code in school.spares.items()}
    for code, specs in school.specs.items():
        for spec in specs:
            if code.startswith("F"):
                labels.append(label(rng, code, names[code], spec))
            else:
                marks = ["Y" if a in spec.contains else "MC" if a in spec.traces else rng.choice("N-") for a in WORDS]
                grid.append([code, names[code].upper(), f"{spec.since:%d/%m/%Y}", *marks])
    rng.shuffle(labels)
    rng.shuffle(grid)
    write(folder / "fenwick-labels.txt", "\n".join(labels))
    header = ["Code", "Description", "Effective", *(words[1].title() for words in WORDS.values())]
    write(folder / "brackwater.csv", "Brackwater Foodservice allergen matrix\n\n" + csv_text(header, grid))


def write_pupils(inputs: Path, rng: random.Random, school: School) -> None:
    def word(allergen: str) -> str:
        return rng.choice([word for word in WORDS[allergen] if word not in ("shellfish", "coeliac")])

    register, medical = [], []
    for pupil in school.pupils:
        days = " ".join(f"{school.days[n]:%a}" for n in pupil.weekdays)
        register.append(
            [pupil.id, pupil.year, {0: "packed lunch", 5: "all"}.get(len(pupil.weekdays), days), pupil.diet]
        )
        for traces in (True, False):
            listed = [allergen for allergen, matters in pupil.allergies.items() if matters == traces]
            words = [word(allergen) for allergen in listed]
            if "crustaceans" in listed:
                words = ["shellfish", *(word(a) for a in listed if a not in ("crustaceans", "molluscs"))]
            if words:
                note = rng.choice(["Allergy: {}", "Reacts to {}; see care plan", "{} (letter from GP)"]).format(
                    " and ".join(words)
                )
                note = "Coeliac" if listed == ["gluten"] else note[0].upper() + note[1:]
                medical.append([pupil.id, note, "yes" if traces else "no", "current"])
        if rng.random() < 0.15:
            medical.append([pupil.id, rng.choice(NOT_FOOD), "", "current"])
        if rng.random() < 0.08:
            medical.append([pupil.id, f"Allergy: {word(rng.choice(['milk', 'egg']))}", "yes", "outgrown"])
    rng.shuffle(medical)
    write_csv(inputs / "pupils.csv", ["pupil", "year", "dinners", "diet"], register)
    write_csv(inputs / "medical.csv", ["pupil", "note", "avoid_traces", "status"], medical)
    trips = [(f"{day:%d/%m/%Y}", " & ".join(y for d, y in school.trips if d == day)) for day in dict(school.trips)]
    write_csv(inputs / "trips.csv", ["date", "years"], trips)


def write_week(inputs: Path, rng: random.Random, school: School) -> None:
    write(inputs / "allergen-words.txt", "".join(f"{name}: {', '.join(words)}\n" for name, words in WORDS.items()))
    pantry = [(name, item.alias, school.products[name], item.unit, item.animal) for name, item in PANTRY.items()]
    write_csv(inputs / "pantry.csv", ["ingredient", "also_called", "product", "unit", "animal"], sorted(pantry))
    write_recipes(inputs / "recipes", rng, school)
    write_specs(inputs / "specs", rng, school)
    write_pupils(inputs, rng, school)

    lines = []
    for day, courses in school.menu.items():
        lines.append(f"{day:%A %d/%m/%Y}")
        for course, dishes in courses.items():
            lines.append(f"  {course.title()}: {' / '.join(rng.choice([dish, dish.title()]) for dish in dishes)}")
    write(inputs / "menu.txt", "\n".join(lines) + "\n")

    units = {code: PANTRY[name].unit for name, code in [*school.products.items(), *school.spares.items()]}
    stock = [
        [
            lot.product,
            lot.code,
            f"{lot.packs} x {amount_text(rng, lot.size, units[lot.product])}",
            f"{lot.delivered:%d/%m/%Y}",
            f"{lot.use_by:%d/%m/%Y}",
            "QUARANTINED - damaged" if lot.quarantined else rng.choice(["", "", "", "top shelf"]),
        ]
        for lot in school.lots
    ]
    write_csv(inputs / "stock.csv", ["product", "lot", "quantity", "delivered", "use_by", "note"], stock)
