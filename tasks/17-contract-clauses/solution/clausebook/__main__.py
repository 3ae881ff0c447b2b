"""python -m clausebook index | renewals"""

import argparse
import csv
import json
import sys
from datetime import date
from pathlib import Path

from clausebook.amendments import amend
from clausebook.contracts import INPUTS, Contract, plain, playbook, read_contract, supplier_ids
from clausebook.renewals import annual_charges, renewal

KINDS = playbook()


def tracked(contract: Contract) -> dict[str, int]:
    headings = {plain(clause.heading): number for number, clause in contract.clauses.items()}
    return {KINDS[heading]: number for heading, number in headings.items() if heading in KINDS}


def entry(contract: Contract) -> dict[str, object]:
    clauses = {}
    for kind, number in tracked(contract).items():
        clause = contract.clauses[number]
        history = {"source": clause.source, "amended_by": clause.amended_by}
        clauses[kind] = {"number": number, "pages": clause.pages, "text": contract.quote(clause), **history}
    effective = str(contract.effective)
    return {"file": contract.file, "counterparty": contract.counterparty, "effective": effective, "clauses": clauses}


def print_renewals(contracts: list[Contract], day: date) -> None:
    charges, rows = annual_charges(day), []
    for contract in contracts:
        clauses = {kind: contract.clauses[number] for kind, number in tracked(contract).items()}
        if row := renewal(contract, clauses, charges[contract.reference], day):
            rows.append(row)
    header = ["reference", "counterparty", "status", "ends", "notice_by", "liability_cap", "wording"]
    csv.writer(sys.stdout).writerows([header, *sorted(rows, key=lambda row: (row[3], row[0]))])


def main() -> None:
    dated = argparse.ArgumentParser(add_help=False)
    dated.add_argument("--as-of", type=date.fromisoformat, required=True)
    parser = argparse.ArgumentParser(prog="clausebook")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("index", parents=[dated]).add_argument("--out", type=Path, required=True)
    commands.add_parser("renewals", parents=[dated])
    arguments = parser.parse_args()

    suppliers = supplier_ids()
    contracts = [read_contract(path, suppliers) for path in sorted(INPUTS.glob("contracts/*.txt"))]
    statuses = amend(contracts, suppliers, arguments.as_of)
    if arguments.command == "renewals":
        print_renewals(contracts, arguments.as_of)
        return
    arguments.out.mkdir(parents=True, exist_ok=True)
    index = {contract.reference: entry(contract) for contract in contracts}
    (arguments.out / "index.json").write_text(json.dumps(index, indent=2))
    with open(arguments.out / "amendments.csv", "w", newline="") as file:
        csv.writer(file).writerows([("file", "reference", "status"), *statuses])


if __name__ == "__main__":
    main()
