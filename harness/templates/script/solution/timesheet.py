import csv
from collections import defaultdict
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path


def rows(path: str) -> list[dict[str, str]]:
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


hours: dict[str, Decimal] = defaultdict(Decimal)
for row in rows("inputs/hours.csv"):
    hours[row["project"].strip().upper()] += Decimal(row["hours"])
rates = {row["project"]: Decimal(row["rate"]) for row in rows("inputs/rates.csv")}

Path("output").mkdir(exist_ok=True)
with open("output/totals.csv", "w", newline="") as file:
    writer = csv.writer(file)
    writer.writerow(["project", "hours", "amount"])
    for project, total in sorted(hours.items()):
        rate = rates.get(project)
        amount = "" if rate is None else (total * rate).quantize(Decimal("0.01"), ROUND_HALF_UP)
        writer.writerow([project, f"{total:.2f}", amount])
