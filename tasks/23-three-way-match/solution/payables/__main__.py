"""python -m payables AS_OF OUT_DIR"""

import csv
import json
import sys
from collections.abc import Iterable
from datetime import date
from pathlib import Path

from payables.matching import match
from payables.payments import bank_file, payments
from payables.records import Records, money


def write_csv(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])


def main(as_of: date, out: Path) -> None:
    records = Records(as_of)
    invoices = match(records)
    out.mkdir(parents=True, exist_ok=True)
    report = [
        {
            "supplier": invoice.supplier,
            "number": invoice.number,
            "date": str(invoice.day),
            "net": money(invoice.net),
            "credited": money(invoice.credited),
            "status": invoice.status,
            "problems": [{"line": line, "problem": problem} for line, problem in invoice.problems],
        }
        for invoice in invoices
    ]
    (out / "match.json").write_text(json.dumps(report, indent=2) + "\n")

    run = list(payments(records, invoices))
    remittance = [(each.invoice.supplier, each.invoice.number, each.due, money(each.amount)) for each in run]
    write_csv(out / "remittance.csv", "supplier,number,due,amount", remittance)
    (out / "bank.txt").write_bytes(bank_file(records, run))

    accruals = [
        (line.order, line.number, line.item.code, left, money(left * line.price))
        for lines in records.orders.values()
        for line in lines.values()
        if (left := line.received - line.billed) > 0
    ]
    write_csv(out / "accruals.csv", "order,line,item,quantity,value", sorted(accruals))


main(date.fromisoformat(sys.argv[1]), Path(sys.argv[2]))
