"""Writes the merchant's extract. The truth is its levels and terms, against which any plan can be tested."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import price_lists
from merchant import BRANCHES, WEEKDAYS, Level, Merchant, OrderLine, Supplier

from kit import write

SCHEMA = """
create table extract (taken_on text not null);
create table branch (code text primary key, name text not null);
create table item (sku text primary key, description text, barcode text, class text, inner_qty integer,
    replaced_by text references item);
create table supplier_code (supplier text, code text, sku text references item, primary key (supplier, code));
create table po_line (id integer primary key, po text, line_no integer, supplier text, branch text, sku text,
    ordered integer, due_on text, state text);
create table movement_type (code text primary key, meaning text);
create table movement (id integer primary key, booked_on text, branch text, sku text,
    type text references movement_type, qty integer, po_line_id integer references po_line);
create table reservation (branch text, sku text, qty integer, state text, expires_on text /* null: never */);
"""
MOVEMENT_TYPES = {
    "OB": "Opening balance: the stock is qty",
    "CT": "Count: the stock is qty, whatever the book said",
    "SA": "Sale: out",
    "PJ": "Project sale: out",
    "RT": "Customer return: in",
    "GR": "Goods received against po_line_id: in",
    "WO": "Written off: out",
    "TO": "Sent to another branch: out",
    "TI": "Came from another branch: in",
}
NAMES = {"ALD": "Aldermoor", "BRA": "Brassica", "COR": "Corvin", "DUN": "Dunmarrow"}


@dataclass
class Truth:
    levels: list[Level]
    runs: list[tuple[str, str]]
    suppliers: dict[str, Supplier]


def write_erp(path: Path, firm: Merchant) -> None:
    tables: dict[str, list[tuple[object, ...]]] = {
        "extract": [(str(firm.today),)],
        "branch": list(BRANCHES.items()),
        "item": [(i.sku, i.description, i.barcode, i.grade, i.inner, i.replaced_by) for i in firm.items],
        "supplier_code": [("COR", price_lists.own_code("COR", item), item.sku) for item in firm.items],
        "po_line": [
            (line.id, order, 10 * number, line.supplier, line.branch, line.sku, line.ordered, str(line.due), line.state)
            for order, lines in firm.purchase_orders().items()
            for number, line in enumerate(lines, 1)
        ],
        "movement_type": list(MOVEMENT_TYPES.items()),
        "movement": [(None, str(day), *rest) for day, *rest in firm.movements],
        "reservation": list(firm.reservations),
    }
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(SCHEMA)
        for name, rows in tables.items():
            db.executemany(f"insert into {name} values ({','.join('?' * len(rows[0]))})", rows)


def terms(firm: Merchant, stage: int) -> str:
    lines = ["; Amounts are in pounds. Discounts are per cent off list, by the list's discount group."]
    for code, supplier in firm.suppliers.items():
        if code == "DUN" and stage == 1:
            continue
        lines += ["", f"[{code}]", f"name = {NAMES[code]}", f"lead_days = {supplier.lead_days}"]
        lines.append(f"delivers = {', '.join(WEEKDAYS[day] for day in supplier.weekdays)}")
        if code == "ALD":
            lines += [f"discount_{group} = {percent:g}" for group, percent in firm.discounts.items()]
        if code == "DUN":
            lines.append(f"pounds_per_euro = {firm.euro / 10000:.4f}")
        if stage > 1:
            lines += [f"carriage = {supplier.carriage / 100:.2f}", f"carriage_paid = {supplier.carriage_paid // 100}"]
    return "\n".join([*lines, ""])


def vans(firm: Merchant) -> str:
    cells = {run: firm.rng.choice(["am", "pm", "am+pm"]) for run in firm.runs}
    cells |= {run: firm.rng.choice(["(am)", "(pm)"]) for run in firm.suspended}
    grid = [["from \\ to", *BRANCHES.values()]]
    grid += [[name, *(cells.get((giver, taker), "-") for taker in BRANCHES)] for giver, name in BRANCHES.items()]
    table = "\n".join("".join(f"{cell:<12}" for cell in row).rstrip() for row in grid)
    return f"DAILY VAN RUNS\n\n{table}\n\nRuns are one way: the vans come back loaded for customers.\n( ) = suspended\n"


def response(firm: Merchant, order: str, lines: list[OrderLine], turn: int) -> list[str]:
    issued = firm.today - timedelta(5 - 2 * turn)
    segments = [f"UNH+{order[2:]}{turn}+ORDRSP:D:96A:UN", f"BGM+231+R{order[2:]}{turn}"]
    segments += [f"DTM+137:{issued:%Y%m%d}{firm.rng.randint(8, 17):02}30:203", f"RFF+ON:{order}"]
    for number, line in enumerate(lines, 1):
        for action, quantity, due in line.responses[turn : turn + 1]:
            segments += [f"LIN+{10 * number}+{action}", f"QTY+21:{line.ordered}", f"DTM+2:{line.due:%Y%m%d}:102"]
            if action == 3:
                segments += [f"QTY+113:{quantity}", f"DTM+67:{due:%Y%m%d}:102"]
            if action == 7:
                segments.append("FTX+AAI+++Maker can?'t supply?: ring ext. 12 ?+ quote order")
    return [*segments, f"UNT+{len(segments) + 1}+{order[2:]}{turn}"]


def write_responses(folder: Path, firm: Merchant) -> None:
    write(folder / "GUIDE.txt", Path(__file__).with_name("edi-guide.txt").read_text())
    names = firm.rng.sample(range(0x1000, 0xFFFF), 6)
    for supplier in ("ALD", "BRA", "COR"):
        orders = {order: lines for order, lines in firm.purchase_orders().items() if lines[0].supplier == supplier}
        for turn in (0, 1):
            body = [segment for order, lines in orders.items() for segment in response(firm, order, lines, turn)]
            name = f"{names.pop():X}"
            segments = [f"UNB+UNOB:2+{supplier}+MERCHANT++{name}", *body, f"UNZ+{len(orders)}+{name}", ""]
            text = ("'\n" if supplier == "ALD" else "'").join(segments)
            if supplier == "COR":
                text = "\r\n".join(text[start : start + 80] for start in range(0, len(text), 80))
            write(folder / f"{name}.edi", text)


def generate(out: Path, seed: int, stage: int, edge: bool) -> Truth:
    firm, inputs = Merchant(seed, edge), out / "inputs"
    write(inputs / "suppliers.ini", terms(firm, stage))
    if stage == 1:
        write_erp(inputs / "erp.db", firm)
        write(inputs / "vans.txt", vans(firm))
        days = "".join(f"{day:%a %d %b %Y}\n" for day in firm.closed)
        write(inputs / "closed.txt", f"# Holidays and trade shutdown days\n{days}")
        write(inputs / "prices/aldermoor.csv", price_lists.aldermoor(firm))
        write(inputs / "prices/brassica.xml", price_lists.brassica(firm))
        write(inputs / "prices/CORVIN.PRN", price_lists.corvin(firm))
    else:
        write(inputs / "prices/dunmarrow.xlsx", price_lists.dunmarrow(firm))
        write_responses(inputs / "edi", firm)
    return Truth(firm.levels, firm.runs, firm.suppliers)
