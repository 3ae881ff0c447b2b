"""Writes each stage's files from a seed, and returns the truth that the checks compare against."""

import random
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

from kit import write_csv

PEOPLE = ["Amara", "Bo", "Chiara", "Dev"]


def generate(out: Path, seed: int, stage: int, edge: bool) -> list[dict[str, str]]:
    rng = random.Random(seed)
    projects = sorted(f"PRJ-{number}" for number in rng.sample(range(100, 999), 6))
    entries = [(rng.choice(PEOPLE), project, Decimal(rng.randint(1, 32)) / 4) for project in projects * 8]
    rng.shuffle(entries)
    # Only the edge fixture has a project with no rate.
    rates = {project: Decimal(rng.randint(6000, 14000)) / 100 for project in projects[edge:]}

    if stage == 1:
        typed = [(who, rng.choice([code, code.lower(), f" {code} "]), hours) for who, code, hours in entries]
        write_csv(out / "inputs/hours.csv", ["person", "project", "hours"], typed)
    else:
        write_csv(out / "inputs/rates.csv", ["project", "rate"], rates.items())

    totals = []
    for project in projects:
        hours = sum((spent for _, code, spent in entries if code == project), Decimal())
        amount = (hours * rates[project]).quantize(Decimal("0.01"), ROUND_HALF_UP) if project in rates else ""
        totals.append({"project": project, "hours": f"{hours:.2f}", "amount": str(amount)})
    return totals
