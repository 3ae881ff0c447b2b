"""Our account and stock list, and the two files that a right crawl of this seed's site gives."""

import random
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from world import Product, build

from kit import write, write_csv
from service import closed_paths

Rows = list[dict[str, str]]


@dataclass
class Truth:
    catalogue: Rows
    repeated: set[str]
    """Codes that are listed more than once."""
    review: Rows
    closed: list[str]


def unit_price(product: Product) -> Decimal:
    return Decimal((product.pence * 200 + product.units) // (2 * product.units)).scaleb(-4)


def catalogue_row(product: Product) -> dict[str, str]:
    priced = product.style != "ask"
    return {
        "code": product.code,
        "name": product.name,
        "departments": ";".join(sorted(product.departments)),
        "pack_size": str(product.units),
        "pack_price": str(Decimal(product.pence).scaleb(-2)) if priced else "",
        "unit_price": str(unit_price(product)) if priced else "",
        "availability": product.availability,
    }


def generate(out: Path, seed: int, stage: int, edge: bool) -> Truth:
    world, rng = build(seed, edge), random.Random(f"stock {seed}")
    unpriced = next(code for code, product in world.products.items() if product.style == "ask")
    bought = [*rng.sample(sorted(world.products), 60), unpriced, *world.successors, *world.withdrawn, *world.unknown]
    rng.shuffle(bought)
    stocklist, review = [], []
    for index, code in enumerate(bought):
        item, now = f"K{101 + index}", code
        while now in world.successors:
            now = world.successors[now]
        product = world.products.get(now)
        usual = unit_price(product) if product else Decimal("1.25")
        last = (usual * rng.choice([85, 90, 96, 100, 100, 104, 110]) / 100).quantize(Decimal("0.0001"))
        # Whole hundreds, so that the yearly change needs no rounding.
        yearly = 100 * rng.randint(1, 12)
        typed = [code, code, code.lower(), code.replace("-", ""), f" {code.replace('-', ' ')}", code[3:]][index % 6]
        stocklist.append((item, product.name.split(",")[0] if product else "Sundries", typed, last, yearly))
        row = {"item": item, "status": "discontinued", "code": "", "unit_price": "", "yearly_change": ""}
        if product:
            row |= {"status": "listed" if now == code else "replaced", "code": now}
            if product.style != "ask":
                row |= {"unit_price": str(usual), "yearly_change": f"{(usual - last) * yearly:.2f}"}
        review.append(row)
    review.sort(key=lambda row: (-Decimal(row["yearly_change"] or "-Infinity"), row["item"]))

    header = ["item", "description", "supplier_code", "last_unit_price", "yearly_units"]
    write_csv(out / "inputs/stocklist.csv", header, stocklist)
    write(out / "inputs/account.ini", f"[pellam-rook]\naccount = {world.account}\ncontact = buying@cafes.example.com\n")
    return Truth(
        [catalogue_row(world.products[code]) for code in sorted(world.products)],
        {code for code, product in world.products.items() if product.listings > 1},
        review,
        closed_paths(world),
    )
