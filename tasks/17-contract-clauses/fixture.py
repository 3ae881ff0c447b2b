"""Writes the documents and the purchase ledger, and works out the answers from the facts behind them."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from drafting import Clause, Limit, Term
from portfolio import SECRET, Amendment, Contract, Portfolio
from typesetting import Pages, set_amendment, set_contract

from kit import csv_text, write, write_csv, write_json


@dataclass
class Truth:
    indexes: dict[date, dict[str, Any]]
    statuses: dict[date, list[dict[str, str]]]
    late: date
    renewals: list[dict[str, str]]
    secret: set[str]


class Archive:
    def __init__(self, seed: int, edge: bool) -> None:
        self.portfolio = portfolio = Portfolio(seed, edge)
        self.texts: dict[str, str] = {}
        self.pages: dict[str, Pages] = {}
        for contract in portfolio.contracts:
            other = portfolio.rng.choice([firm for firm in portfolio.suppliers if firm != contract.supplier])
            self.texts[contract.file], self.pages[contract.file] = set_contract(contract, other, portfolio.drafter)
        for amendment in portfolio.amendments:
            self.texts[amendment.file], self.pages[amendment.file] = set_amendment(amendment, portfolio.drafter)

    def entry(self, contract: Contract, day: date | None) -> dict[str, Any]:
        """Without a day, it is as the first stage asks."""
        clauses = {}
        for number, clause in self.portfolio.standing(contract, day or date.min).items():
            if clause.kind:
                cited = {"number": number, "pages": self.pages[clause.source][number], "text": quote(contract, clause)}
                clauses[clause.kind] = cited | (
                    {"source": clause.source, "amended_by": [*clause.amended_by]} if day else {}
                )
        effective = str(contract.effective)
        return {"file": contract.file, "counterparty": contract.supplier.id, "effective": effective, "clauses": clauses}


def quote(contract: Contract, clause: Clause) -> str:
    return "[withheld]" if contract.marking == SECRET else " ".join(clause.paragraphs)


def status(amendment: Amendment, day: date) -> dict[str, str]:
    waiting = amendment.outcome != "unsigned" and amendment.effective > day
    reference = "" if amendment.misdated else amendment.contract.reference
    return {"file": amendment.file, "reference": reference, "status": "future" if waiting else amendment.outcome}


def months_on(day: date, months: int) -> date:
    years, month = divmod(day.month - 1 + months, 12)
    return date(day.year + years, month + 1, day.day)


def cap(contract: Contract, limit: Limit | None, day: date) -> str:
    if limit is None or limit.rule == "none":
        return "unlimited"
    charges = sum(net for dated, net, state in contract.entries if state != "V" and months_on(day, -12) < dated <= day)
    both = fixed, share = limit.pounds * 100, (charges * limit.percent + 50) // 100
    pence = {"sum": fixed, "share": share, "greater": max(both), "lesser": min(both), "twice": 2 * charges}[limit.rule]
    return f"{pence / 100:.2f}"


def renewals(portfolio: Portfolio) -> list[dict[str, str]]:
    rows, day = [], portfolio.late
    for contract in portfolio.contracts:
        clauses = portfolio.standing(contract, day).values()
        [(clause, term)] = [(clause, clause.facts) for clause in clauses if isinstance(clause.facts, Term)]
        limit = next((clause.facts for clause in clauses if isinstance(clause.facts, Limit)), None)
        lengths = count(term.first, term.renewal) if term.notice else [term.first]
        ends = next((end for length in lengths if (end := months_on(contract.effective, length)) > day), None)
        if ends:
            deadline = months_on(ends, -term.notice[1]) - timedelta(term.notice[2]) if term.notice else None
            rows.append(
                {
                    "reference": contract.reference,
                    "counterparty": contract.supplier.id,
                    "status": "expires" if deadline is None else "locked" if deadline < day else "open",
                    "ends": str(ends),
                    "notice_by": str(deadline or ""),
                    "liability_cap": cap(contract, limit, day),
                    "wording": quote(contract, clause),
                }
            )
    return sorted(rows, key=lambda row: (row["ends"], row["reference"]))


def purchase_ledger(portfolio: Portfolio) -> str:
    def money(pence: int) -> str:
        return f"{pence / 100:,.2f}" if pence > 0 else f"({-pence / 100:,.2f})"

    rng, rows = portfolio.rng, []
    for contract in portfolio.contracts:
        _, year, serial = contract.reference.split("-")
        typed = [contract.reference, f"WX/{year}/{serial}", f"wx {year} {int(serial)}", f"WX{year}-{int(serial)}"]
        lines = [(*entry, rng.choice(typed)) for entry in contract.entries]
        lines += [(day, net // 3 + 1, "P", "call-out") for day, net, _ in contract.entries[::9] if net > 0]
        for day, net, state, words in lines:
            narrative = rng.choice([f"{words} {day:%b} charges", f"PO {rng.randint(1000, 9999)}, re {words}"])
            dates = f"{day + timedelta(rng.randint(1, 25)):%d-%b-%y}", f"{day:%d-%b-%y}"
            rows.append((day, [*dates, contract.supplier.id, narrative, money(net + net // 5), money(net // 5), state]))
    header = ["Posted", "Doc date", "Account", "Narrative", "Gross", "VAT", "St"]
    return csv_text(header, [row for _, row in sorted(rows)], delimiter="\t")


# The stages of one fixture are generated in one process.
archive_for = cache(Archive)


def generate(out: Path, seed: int, stage: int, edge: bool) -> Truth | None:
    archive, inputs = archive_for(seed, edge), out / "inputs"
    portfolio = archive.portfolio
    contracts, amendments = portfolio.contracts, portfolio.amendments
    if stage == 1:
        for contract in contracts:
            write(inputs / "contracts" / contract.file, archive.texts[contract.file])
        suppliers = [(firm.id, firm.names[0], "; ".join(firm.names[1:])) for firm in portfolio.suppliers]
        write_csv(inputs / "counterparties.csv", ["id", "name", "formerly"], suppliers)
        write_json(inputs / "sample.json", {each.reference: archive.entry(each, None) for each in contracts[1:4]})
        return None
    if stage == 2:
        for amendment in amendments:
            write(inputs / "amendments" / amendment.file, archive.texts[amendment.file])
        return None
    write(inputs / "finance/purchase-ledger.tsv", purchase_ledger(portfolio))
    write(inputs / "finance/cover-note.txt", Path(__file__).with_name("finance-note.txt").read_text())
    days = portfolio.early, portfolio.late
    return Truth(
        indexes={day: {contract.reference: archive.entry(contract, day) for contract in contracts} for day in days},
        statuses={day: [status(amendment, day) for amendment in amendments] for day in days},
        late=portfolio.late,
        renewals=renewals(portfolio),
        secret={contract.reference for contract in contracts if contract.marking == SECRET},
    )
