"""Reads deeds and letters of variation, and applies them."""

import re
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from clausebook.contracts import DATE, INPUTS, Body, Clause, Contract, find, plain, read_date, read_number, tidy

# An instruction runs on in indented lines, and so does the clause that it quotes.
INSTRUCTION = re.compile(r"^(?:\d\.|\([a-z]\)) (.*(?:\n+ .*)*)", re.M)
QUOTED = re.compile(r"^ {8}“([^\n]+)\n(.*)”", re.M | re.S)


@dataclass
class Amendment:
    file: str
    contract: tuple[str, date]
    effective: date
    signed: bool
    instructions: list[tuple[str, Clause | None]]


def read_amendment(path: Path, suppliers: dict[str, str]) -> Amendment:
    pages = [re.sub(r"\[\d+/\d+\]\s*$", "", page) for page in path.read_text("utf-8").split("\f")]
    body = Body(path.name, list(enumerate(pages, 1)))
    instructions: list[tuple[str, Clause | None]] = []
    for item in INSTRUCTION.finditer(body.text):
        if quoted := QUOTED.search(body.text, *item.span()):
            clause = body.clause(quoted[1], quoted.start(), *quoted.span(2))
            instructions.append((tidy(body.text[item.start(1) : quoted.start()]), clause))
        else:
            instructions.append((tidy(item[1]), None))
    text = tidy(body.text)
    name = find(f"To: (.+?) {DATE}", text) or find(r"\d{4} (.+?) and Wexcombe", text)
    made = read_date(find(f"(?:with you dated|agreement made on) {DATE}", text))
    effective = read_date(find(f"(?:With effect from|take effect on) {DATE}", text) or find(DATE, text))
    return Amendment(path.name, (suppliers.get(plain(name), ""), made), effective, text.count("/s/") == 2, instructions)


def carry_out(amendment: Amendment, contract: Contract) -> bool:
    clauses = dict(contract.clauses)
    for words, new in amendment.instructions:
        number = read_number(find(r"(?:[Cc]lause|Article|§) (\d+|[IVX]+)", words))
        old = clauses.pop(number, None)
        if old is None and not re.search("is added|is inserted", words):
            return False
        if old and (phrases := re.findall("“(.+?)”", words)):
            before, after = reversed(phrases) if "is substituted for" in words else phrases
            if before not in old.text:
                return False
            new = replace(old, text=old.text.replace(before, after))
        if new:
            clauses[number] = replace(new, amended_by=(*(old.amended_by if old else ()), amendment.file))
    contract.clauses = clauses
    return True


def amend(contracts: list[Contract], suppliers: dict[str, str], day: date) -> list[tuple[str, str, str]]:
    """Bring the contracts up to that day, and say what became of each amendment."""
    known = {(contract.counterparty, contract.made): contract for contract in contracts}
    amendments = [read_amendment(path, suppliers) for path in sorted(INPUTS.glob("amendments/*.txt"))]
    statuses = []
    for amendment in sorted(amendments, key=lambda amendment: amendment.effective):
        contract = known.get(amendment.contract)
        if not amendment.signed:
            status = "unsigned"
        elif amendment.effective > day:
            status = "future"
        else:
            status = "applied" if contract and carry_out(amendment, contract) else "rejected"
        statuses.append((amendment.file, contract.reference if contract else "", status))
    return statuses
