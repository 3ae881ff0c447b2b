"""Levels have one right answer. Transfers and top-ups have many, so they are tested against the policy's limits."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations

from merchant import Level, Offer

from fixture import Truth
from kit import Case, check, edge_check, equal, expect, same_items, same_rows, scenario

type Rows = list[dict[str, str]]

HEADERS = {
    "levels": "branch,sku,on_hand,reserved,on_order,sold,supplier,arrives,reorder_point,target",
    "transfers": "from,to,sku,quantity",
    "purchases": "supplier,branch,sku,quantity,value,top_up",
    "unfilled": "branch,sku,quantity",
    "orders": "supplier,branch,goods,carriage",
}


@dataclass
class Plan:
    truth: Truth
    tables: dict[str, Rows]

    def moved(self, side: str) -> Counter[tuple[str, str]]:
        units: Counter[tuple[str, str]] = Counter()
        for row in self.tables["transfers"]:
            units[row[side], row["sku"]] += int(row["quantity"])
        return units

    def shortfalls(self) -> list[tuple[Level, int]]:
        received = self.moved("to")
        left = ((level, level.need - received[level.branch, level.item.sku]) for level in self.truth.levels)
        return [(level, units) for level, units in left if units > 0]


def plan(edge: bool) -> Plan:
    with Case(edge=edge) as case:
        case.shell("cp -r inputs /tmp/extract")
        case.run("python -m reorder /tmp/extract plan", timeout=90)
        return Plan(case.truth, {name: case.csv(f"plan/{name}.csv", head.split(",")) for name, head in HEADERS.items()})


@scenario
def usual() -> Plan:
    return plan(edge=False)


def pounds(pence: int) -> str:
    return f"{pence / 100:.2f}"


def value(offer: Offer, units: int) -> int:
    return math.floor(offer.unit_pence * units + Fraction(1, 2))


def compare_levels(result: Plan, *columns: str) -> None:
    expected = [
        {name: str(figure or 0) for name, figure in vars(level).items() if name != "item"}
        | {"sku": level.item.sku, "arrives": str(level.arrives or "")}
        | {"supplier": level.item.best.supplier if level.item.best else ""}
        for level in result.truth.levels
    ]
    same_rows(result.tables["levels"], expected, "levels.csv", ["branch", "sku"], columns)


def most_movable(levels: list[Level], runs: list[tuple[str, str]]) -> int:
    """The smallest cut: some receivers get their fill, and the others all that can reach them."""
    inner = levels[0].item.inner
    room = {level.branch: math.ceil(level.need / inner) for level in levels if level.need}
    return inner * min(
        sum(boxes for branch, boxes in room.items() if branch not in limited)
        + sum(level.spare // inner for level in levels if any((level.branch, taker) in runs for taker in limited))
        for size in range(len(room) + 1)
        for limited in combinations(room, size)
    )


def verify_transfers(result: Plan) -> None:
    by_item = defaultdict(list)
    for level in result.truth.levels:
        by_item[level.item.sku].append(level)
    keys = [(row["from"], row["to"], row["sku"]) for row in result.tables["transfers"]]
    same_items(keys, set(keys), "transfers.csv rows")
    for row in result.tables["transfers"]:
        expect((row["from"], row["to"]) in result.truth.runs, f"expected only van runs in service, got {row}")
        expect(row["sku"] in by_item, f"expected only current items, got {row}")
        inner, units = by_item[row["sku"]][0].item.inner, int(row["quantity"])
        expect(units > 0 and units % inner == 0, f"expected whole inners of {inner}, got {row}")
    given, received = result.moved("from"), result.moved("to")
    for sku, levels in by_item.items():
        for level in levels:
            key, room = (level.branch, sku), level.need + -level.need % level.item.inner
            expect(given[key] <= level.spare, f"{key}: expected it to give at most {level.spare}, got {given[key]}")
            expect(received[key] <= room, f"{key}: expected it to receive at most {room}, got {received[key]}")
        total = sum(given[level.branch, sku] for level in levels)
        equal(total, most_movable(levels, result.truth.runs), f"units of {sku} transferred")


def verify_purchases(result: Plan) -> None:
    added = {(row["branch"], row["sku"]): int(row["top_up"]) for row in result.tables["purchases"]}
    expected, unfilled = [], []
    for level, short in result.shortfalls():
        key = {"branch": level.branch, "sku": level.item.sku}
        if offer := level.item.best:
            units = short + -short % offer.pack + added.get((level.branch, level.item.sku), 0)
            line = {"supplier": offer.supplier, "quantity": str(units), "value": pounds(value(offer, units))}
            expected.append(key | line)
        else:
            unfilled.append(key | {"quantity": str(short)})
    same_rows(result.tables["purchases"], expected, "purchases.csv", ["branch", "sku"])
    same_rows(result.tables["unfilled"], unfilled, "unfilled.csv", ["branch", "sku"])


@check
def stock_figures() -> None:
    compare_levels(usual(), "on_hand", "reserved", "sold")


@check
def suppliers_and_levels() -> None:
    compare_levels(usual(), "supplier", "arrives", "on_order", "reorder_point", "target")


@check
def transfers() -> None:
    verify_transfers(usual())


@check
def purchases() -> None:
    verify_purchases(usual())


@check
def carriage() -> None:
    result = usual()
    expect(result.tables["purchases"], "expected purchases, got none")
    levels = {(level.branch, level.item.sku): level for level in result.truth.levels}
    orders = defaultdict(list)
    for row in result.tables["purchases"]:
        orders[row["supplier"], row["branch"]].append(row)
    expected = []
    for (supplier, branch), rows in orders.items():
        terms, what = result.truth.suppliers[supplier], f"{branch}'s order from {supplier}"
        goods = plain = fullest = 0
        last_packs = []
        for row in rows:
            level, units, added = levels[branch, row["sku"]], int(row["quantity"]), int(row["top_up"])
            offer = level.item.best
            assert offer and offer.supplier == supplier, f"{what}: expected {row['sku']} from another supplier"
            allowed = range(0, level.sold // 2 + 1, offer.pack)
            expect(added in allowed, f"{what}: expected packs of {offer.pack}, up to {allowed[-1]} units, got {row}")
            goods += value(offer, units)
            plain += value(offer, units - added)
            fullest += value(offer, units - added + allowed[-1])
            if added:
                last_packs.append(value(offer, units) - value(offer, units - offer.pack))
        if plain < terms.carriage_paid <= fullest:
            least = f"{what}: expected the least top-up that reaches {pounds(terms.carriage_paid)}, got {pounds(goods)}"
            expect(goods >= terms.carriage_paid > goods - min(last_packs, default=0), least)
        else:
            equal(pounds(goods), pounds(plain), f"{what}, which is not to be topped up")
        charge = terms.carriage if goods < terms.carriage_paid else 0
        expected.append({"supplier": supplier, "branch": branch, "goods": pounds(goods), "carriage": pounds(charge)})
    same_rows(result.tables["orders"], expected, "orders.csv", ["supplier", "branch"])


@edge_check
def item_that_nobody_sells() -> None:
    result = plan(edge=True)
    compare_levels(result, "supplier", "arrives", "on_order", "reorder_point", "target")
    verify_transfers(result)
    verify_purchases(result)
