"""python -m reorder INPUT_DIR OUTPUT_DIR"""

import csv
import sqlite3
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

from reorder.levels import Level, read_levels
from reorder.plan import Purchase, Run, goods, top_up, transfers
from reorder.suppliers import read_terms


def van_runs(path: Path, codes: dict[str, str]) -> list[Run]:
    rows = [line.split() for line in path.read_text().splitlines()]
    takers = next(row[3:] for row in rows if row[:1] == ["from"])
    return [
        (codes[row[0]], codes[taker])
        for row in rows
        if row and row[0] in codes
        for taker, cell in zip(takers, row[1:], strict=True)
        if cell[0] not in "-("
    ]


def pounds(pence: int) -> str:
    return f"{pence // 100}.{pence % 100:02}"


def save(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])


def level_row(level: Level) -> tuple[object, ...]:
    stock = level.on_hand, level.reserved, level.on_order, level.sold
    source = (level.offer.supplier, level.arrives) if level.offer else ("", "")
    return level.branch, level.sku, *stock, *source, level.reorder_point, level.target


def main(folder: Path, out: Path) -> None:
    db = sqlite3.connect(f"{(folder / 'erp.db').resolve().as_uri()}?mode=ro", uri=True)
    levels = read_levels(db, folder)
    runs = van_runs(folder / "vans.txt", dict(db.execute("select name, code from branch")))
    by_item = defaultdict(list)
    for level in levels:
        by_item[level.sku].append(level)

    moves, unfilled = [], []
    orders = defaultdict(list)
    for sku, branches in by_item.items():
        received: Counter[str] = Counter()
        for (giver, taker), units in transfers(branches, runs).items():
            moves.append((giver, taker, sku, units))
            received[taker] += units
        for level in branches:
            short = level.need - received[level.branch]
            if short > 0 and (offer := level.offer):
                orders[offer.supplier, level.branch].append(Purchase(level, offer, short + -short % offer.pack))
            elif short > 0:
                unfilled.append((level.branch, sku, short))

    terms = read_terms(folder)
    purchases, totals = [], []
    for (supplier, branch), order in sorted(orders.items()):
        threshold, carriage = (int(Fraction(terms[supplier][name]) * 100) for name in ("carriage_paid", "carriage"))
        top_up(order, threshold)
        totals.append((supplier, branch, pounds(goods(order)), pounds(carriage if goods(order) < threshold else 0)))
        for line in order:
            quantity = line.needed + line.top_up
            purchases.append((supplier, branch, line.level.sku, quantity, pounds(line.pence), line.top_up))

    out.mkdir(parents=True, exist_ok=True)
    header = "branch,sku,on_hand,reserved,on_order,sold,supplier,arrives,reorder_point,target"
    save(out / "levels.csv", header, map(level_row, levels))
    save(out / "transfers.csv", "from,to,sku,quantity", moves)
    save(out / "purchases.csv", "supplier,branch,sku,quantity,value,top_up", purchases)
    save(out / "unfilled.csv", "branch,sku,quantity", unfilled)
    save(out / "orders.csv", "supplier,branch,goods,carriage", totals)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
