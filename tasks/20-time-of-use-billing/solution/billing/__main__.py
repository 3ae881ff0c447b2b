import argparse
import csv
import json
from decimal import Decimal
from pathlib import Path

from billing.pricing import bill
from billing.readings import load
from billing.rebilling import adjustment, charged, correct
from billing.records import Records

parser = argparse.ArgumentParser(prog="billing")
subparsers = parser.add_subparsers(dest="command", required=True)
commands = {name: subparsers.add_parser(name) for name in ("bill", "rebill")}
for command in commands.values():
    command.add_argument("month")
    command.add_argument("--inputs", type=Path, required=True)
    command.add_argument("--out", type=Path, required=True)
commands["rebill"].add_argument("--service", required=True)
options = parser.parse_args()

records = Records(options.inputs)
readings = load(options.inputs / "readings", records)
if options.command == "rebill":
    correct(readings, options.service.rstrip("/"))

options.out.mkdir(parents=True, exist_ok=True)
totals = []
for account in sorted(records.accounts, key=lambda account: account.id):
    if due := bill(account, options.month, records, readings):
        (options.out / f"{account.id}.json").write_text(json.dumps(due, indent=2, default=str) + "\n")
        totals.append((account, due["total"]))

if options.command == "rebill":
    billed = charged(options.inputs / "ledger.db", options.month)
    with (options.out / "adjustments.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["account", "billed", "revised", "adjustment", "action"])
        writer.writerows(adjustment(account, billed.get(account.id, Decimal()), total) for account, total in totals)
