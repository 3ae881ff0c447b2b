"""Writes our own systems' files and the suppliers' documents. The truth is the position on two days."""

import functools
import itertools
import random
from collections import defaultdict
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

from documents import UNIT_CODES, credit_note, interchange, keyed_rows, measure, ubl
from position import Position, Row, bank_file
from world import START, Invoice, OrderLine, Supplier, World, build

from kit import write, write_csv, write_jsonl

DAYS = [date(2026, 2, 27), date(2026, 4, 10)]


def terms(supplier: Supplier) -> str:
    discount, within, days, from_month_end = supplier.terms
    return f"{discount}/{within} " * bool(discount) + f"{'EOM' if from_month_end else 'N'}{days}"


def write_masters(inputs: Path, world: World) -> None:
    suppliers = [(s.code, s.name, s.gln, s.vat_number, s.vat_percent, terms(s)) for s in world.suppliers]
    write_csv(
        inputs / "suppliers.csv", ["account", "name", "gln", "vat_number", "vat_percent", "terms"], sorted(suppliers)
    )
    items = [
        (i.code, i.description, i.base, f"PAL = {i.packs_a_pallet} {i.pack}; {i.pack} = {i.pack_size} {i.base}")
        for i in world.items
    ]
    write_csv(inputs / "items.csv", ["item", "description", "base_unit", "packing"], sorted(items))
    codes = [(unit, *theirs) for unit, theirs in UNIT_CODES.items()]
    write_csv(inputs / "unit-codes.csv", ["ours", "edifact", "ubl", "paper"], codes)


def order_line(rng: random.Random, line: OrderLine) -> Row:
    quantity, unit = measure(rng, line.item, line.quantity)
    per = rng.choice([1, 100, 1000]) if unit == line.item.base else 1
    price = Decimal(line.rate * line.item.units[unit] * per) / 10_000
    where = {"line": line.number, "item": line.item.code}
    return where | {"quantity": str(quantity), "unit": unit, "price": str(price), "per": per}


def revisions(rng: random.Random, world: World) -> list[Row]:
    records = []
    for order in world.orders:
        cheaper = [replace(line, rate=line.rate * 9 // 10) for line in order.lines]
        versions = [("approved", cheaper)] * (rng.random() < 0.25) + [("approved", order.lines)]
        versions += [(rng.choice(["draft", "declined"]), [*cheaper, order.unapproved])] * (rng.random() < 0.2)
        records += [
            {
                "order": f"PO-{order.number}",
                "revision": revision,
                "status": status,
                "date": str(order.day + timedelta(revision)),
                "supplier": order.supplier.code,
                "lines": [order_line(rng, line) for line in lines],
            }
            for revision, (status, lines) in enumerate(versions)
        ]
    rng.shuffle(records)
    return records


def write_goods_in(folder: Path, rng: random.Random, world: World) -> None:
    weeks: dict[int, list[str]] = defaultdict(list)
    spare_grns = itertools.count(200_000)
    for order in world.orders:
        for line in order.lines:
            for receipt in line.receipts:
                quantity = "{}{}".format(*measure(rng, line.item, receipt.quantity))
                damage = " DMG={}{}".format(*measure(rng, line.item, receipt.damaged)) if receipt.damaged else ""
                when, week = (
                    f"{receipt.day} {rng.randint(6, 16):02}:{rng.randrange(50):02}",
                    receipt.day.isocalendar().week,
                )
                goods = f"PO={order.number}/{line.number} QTY={quantity}{damage}"
                weeks[week].append(f"{when} RCV GRN={receipt.grn} {goods}")
                roll = rng.random()
                if roll < 0.04:
                    weeks[week + (roll < 0.02)].append(weeks[week][-1])
                elif roll < 0.08:
                    grn = f"G{next(spare_grns)}"
                    weeks[week] += [
                        f"{when} RCV GRN={grn} {goods}",
                        f'{receipt.day} 17:30 VOID GRN={grn} WHY="scanned twice"',
                    ]
                elif roll < 0.12:
                    weeks[week].append(f"{when} SYS {rng.choice(['battery low', 'signal lost, will resend RCV'])}")
    for week, lines in weeks.items():
        write(folder / f"week-{week:02}.log", "".join(f"{line}\n" for line in sorted(lines)))


def all_invoices(world: World) -> list[tuple[Supplier, Invoice]]:
    pairs = [(order.supplier, invoice) for order in world.orders for invoice in order.invoices]
    return sorted(pairs, key=lambda pair: pair[1].day)


def write_invoices(folder: Path, rng: random.Random, world: World) -> None:
    invoices = all_invoices(world)
    for index, sender in enumerate(world.suppliers):
        theirs = [invoice for supplier, invoice in invoices if supplier is sender and invoice.channel == "edi"]
        for month, batch in itertools.groupby(theirs, lambda invoice: invoice.day.month):
            write(folder / f"edi/{sender.gln}-{month:02}.edi", interchange(rng, sender, list(batch), index % 2 == 1))
    keyed = []
    for index, (supplier, invoice) in enumerate(rng.sample(invoices, len(invoices))):
        if invoice.channel == "ubl":
            write(folder / f"ubl/{index:04}.xml", ubl(rng, supplier, invoice))
        elif invoice.channel == "keyed":
            keyed += keyed_rows(rng, supplier, invoice)
    write_csv(folder / "keyed.csv", ["account", "invoice", "date", "order", "net", "item", "quantity", "amount"], keyed)


def write_adjustments(inputs: Path, rng: random.Random, world: World) -> None:
    returns = [
        (receipt.grn, f"{receipt.day + timedelta(1):%d/%m/%Y}", *measure(rng, line.item, receipt.returned), collected)
        for order in world.orders
        for line in order.lines
        for receipt in line.receipts
        if receipt.returned
        for collected in [f"{receipt.collected:%d/%m/%Y}" if receipt.collected else rng.choice(["", "cancelled"])]
    ]
    write_csv(inputs / "returns.tsv", ["grn", "raised", "quantity", "unit", "collected"], returns, delimiter="\t")

    months: dict[str, list[str]] = defaultdict(list)
    numbers = {supplier.code: itertools.count(701) for supplier in world.suppliers}
    for supplier, invoice in all_invoices(world):
        credits = [(at, line, credit) for at, line in enumerate(invoice.lines, 1) for credit in line.credits]
        for day in sorted({credit.day for _, _, credit in credits}):
            number = f"CN{next(numbers[supplier.code])}"
            note = credit_note(rng, supplier, invoice, number, [entry for entry in credits if entry[2].day == day])
            months[f"{day:%Y-%m}"].append(note)
            if number.endswith("3"):
                months[f"{day + timedelta(12):%Y-%m}"].append(note.replace(number, f"{number}   *** COPY ***"))
    for month, notes in months.items():
        write(inputs / f"credit-notes/{month}.txt", "\f\n".join(notes))

    agreements = [
        f'[[agreement]]\nsupplier = "{supplier.code}"\nfrom = {since}\nprice_percent = {percent}\n'
        for supplier in world.suppliers
        for since, percent in reversed(supplier.tolerances)
    ]
    write(inputs / "tolerances.toml", "\n".join(agreements))


def write_treasury(folder: Path, rng: random.Random, world: World) -> None:
    paid = [
        (supplier.code, rng.choice([invoice.number, invoice.serial, f"inv {invoice.serial}"]))
        for supplier, invoice in all_invoices(world)
        if invoice.paid
    ]
    write_csv(folder / "paid.csv", ["account", "invoice"], paid)
    # A spreadsheet has eaten the account numbers' leading zeros.
    accounts = [
        (supplier.code, since, f"{code[:2]}-{code[2:4]}-{code[4:]}", int(number), "MO" if verified else "")
        for supplier in world.suppliers
        for since, code, number, verified in supplier.accounts
    ]
    rng.shuffle(accounts)
    write_csv(folder / "bank-details.csv", ["account", "from", "sort_code", "account_number", "verified_by"], accounts)
    earlier = [(supplier, [rng.randint(10**4, 10**6)] * 2) for supplier in world.suppliers[:7]]
    write(folder / "accepted-example.txt", bank_file(START - timedelta(17), earlier))


built = functools.cache(build)


def generate(out: Path, seed: int, stage: int, edge: bool) -> list[Position]:
    world, rng, inputs = built(seed, edge), random.Random(f"{seed} {stage}"), out / "inputs"
    if stage == 1:
        write_masters(inputs, world)
        write_jsonl(inputs / "orders.jsonl", revisions(rng, world))
        write_goods_in(inputs / "goods-in", rng, world)
        write_invoices(inputs / "invoices", rng, world)
    elif stage == 2:
        write_adjustments(inputs, rng, world)
    else:
        write_treasury(inputs / "treasury", rng, world)
    return [Position(world, day) for day in DAYS]
