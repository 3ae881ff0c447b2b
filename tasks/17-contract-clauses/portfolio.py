"""Suppliers, contracts and amendments, with the state of each contract after each amendment."""

import random
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from itertools import product

from drafting import NOTICES, PLAYBOOK, UNTRACKED, Clause, Drafter, Term, cite

STYLES = ["london", "boston", "house"]
PLACES = ["Harrowmere", "Finchgate", "Oxlode", "Tarn & Wold", "Quillon", "Belmarsh Vale", "Stannery", "Redfleet"]
TRADES = ["Freight", "Freight Services", "Packaging", "Packaging (Northern)", "Software", "Facilities", "Fuels"]
TRADES += ["Staffing", "Tyres", "Security", "Cold Stores", "Telecom"]
SECRET = "LEGAL EYES ONLY"

type Clauses = dict[int, Clause]


@dataclass(frozen=True)
class Supplier:
    id: str
    names: list[str]
    """The present one is first."""


@dataclass
class Contract:
    reference: str
    file: str
    style: str
    supplier: Supplier
    made: date
    effective: date
    marking: str
    clauses: Clauses
    entries: list[tuple[date, int, str]] = field(default_factory=list)
    """The purchase ledger's date, net pence and status."""


@dataclass
class Amendment:
    file: str
    contract: Contract
    effective: date
    outcome: str
    after: Clauses
    instructions: list[tuple[str, Clause | None]] = field(default_factory=list)
    misdated: bool = False


class Portfolio:
    def __init__(self, seed: int, edge: bool) -> None:
        self.rng = rng = random.Random(seed)
        self.drafter = Drafter(rng)
        names = [f"{place} {trade} Limited" for place, trade in product(PLACES, TRADES)]
        rng.shuffle(names)
        self.suppliers = [Supplier(f"S{n:03}", [names.pop() for _ in range(n % 4 or 1)]) for n in range(1, 51)]
        size = 12 if edge else 120
        self._files = [f"scan-{number:04}.txt" for number in rng.sample(range(1, 2000), 400)]
        days = [date(year, month, day) for year, month, day in product(range(2020, 2023), range(1, 13), range(1, 29))]
        serials = rng.sample(range(1, 999), size)
        self.contracts = [
            self._contract(turn, days[index], days[index + rng.randint(1, 50)], serials[turn])
            for turn, index in enumerate(rng.sample(range(len(days) - 50), size))
        ]
        self.amendments: list[Amendment] = []
        for turn, contract in enumerate(self.contracts[: 12 if edge else 42]):
            outcomes = [["applied"], ["applied"] * 3, ["applied", "unsigned", "applied"], ["applied"] * 2][turn % 4]
            self._amend(contract, ["applied", "rejected", "applied"] if edge else outcomes)
        # The earlier day is one on which an amendment takes effect.
        starts = sorted(amendment.effective for amendment in self.amendments if amendment.outcome == "applied")
        self.early, self.late = starts[len(starts) // 2], date(2025, rng.randint(3, 6), rng.randint(1, 28))

    def _contract(self, turn: int, made: date, later: date, serial: int) -> Contract:
        rng, style, file = self.rng, STYLES[turn % 3], self._files.pop()
        optional = [kind for kind in PLAYBOOK if kind not in ("term", "payment", "liability")]
        topics = [(kind, "") for kind in ["term", "payment", "liability", *rng.sample(optional, rng.randint(4, 6))]]
        topics += [("", heading) for heading in rng.sample(UNTRACKED, rng.randint(12, 16))]
        rng.shuffle(topics)
        clauses = {n: replace(self.drafter.clause(style, n, *topic), source=file) for n, topic in enumerate(topics, 1)}
        marking = [SECRET, "", "CONFIDENTIAL", "", "COMMERCIAL IN CONFIDENCE", "", "LEGAL REVIEW COMPLETE"][turn % 7]
        supplier, effective = rng.choice(self.suppliers), later if turn % 5 else made
        contract = Contract(f"WX-{made.year}-{serial:04}", file, style, supplier, made, effective, marking, clauses)
        usual = rng.randint(2000, 60000) * 100
        for month in range(32):
            day = date(2023 + month // 12, month % 12 + 1, rng.randint(1, 28))
            contract.entries.append((day, usual + rng.randint(0, usual // 4), "O" if month > 25 else "P"))
            if rng.random() < 0.2:
                contract.entries.append((day, *rng.choice([(-rng.randint(1, usual // 3), "P"), (usual, "V")])))
        return contract

    def _amend(self, contract: Contract, outcomes: list[str]) -> None:
        standing = contract.clauses
        span = 760 if "rejected" in outcomes else 1000
        for offset, outcome in zip(sorted(self.rng.sample(range(span), len(outcomes))), outcomes, strict=True):
            effective = date(2023, 2, 1) + timedelta(offset)
            amendment = Amendment(self._files.pop(), contract, effective, outcome, dict(standing))
            self._change_a_key_clause(amendment)
            self._change_another_clause(amendment)
            if outcome == "rejected":
                self._spoil(amendment, standing)
            if outcome == "applied":
                standing = amendment.after
            self.amendments.append(amendment)

    def _say(self, amendment: Amendment, number: int, forms: list[str], quoted: Clause | None = None) -> None:
        text = self.drafter.rotate(forms[0][:12], forms).format(cite(amendment.contract.style, number))
        amendment.instructions.append((text[0].upper() + text[1:], quoted))

    def _set_out(self, amendment: Amendment, number: int, kind: str, heading: str = "") -> None:
        old = amendment.after.get(number)
        new = self.drafter.clause(amendment.contract.style, number, kind, heading)
        replacing = ["{} is deleted and replaced with the following:", "From then on {} reads as follows:"]
        adding = ["The following is added as {}:", "A new {} is inserted:"]
        self._say(amendment, number, replacing if old else adding, new)
        history = (*(old.amended_by if old else ()), amendment.file)
        amendment.after[number] = replace(new, source=amendment.file, amended_by=history)

    def _reword(self, amendment: Amendment, clause: Clause, old: str, new: str) -> None:
        forms = [f"In {{}}, the words “{old}” are replaced by “{new}”.", f"“{new}” is substituted for “{old}” in {{}}."]
        self._say(amendment, clause.number, forms)
        amendment.after[clause.number] = replace(
            clause.reworded(old, new), amended_by=(*clause.amended_by, amendment.file)
        )

    def _change_a_key_clause(self, amendment: Amendment) -> None:
        kinds = {clause.kind: clause for clause in amendment.after.values()}
        term, action = kinds["term"], self.rng.choice(["notice", "notice", "term", "liability"])
        assert isinstance(term.facts, Term)
        if action == "notice" and (old := term.facts.notice):
            new = self.rng.choice([notice for notice in NOTICES if notice != old])
            self._reword(amendment, replace(term, facts=replace(term.facts, notice=new)), old[0], new[0])
        else:
            clause = kinds.get(action, term)
            self._set_out(amendment, clause.number, clause.kind)

    def _change_another_clause(self, amendment: Amendment) -> None:
        clauses = amendment.after
        kinds = {clause.kind: clause for clause in clauses.values()}
        absent = [kind for kind in PLAYBOOK if kind not in kinds]
        action = self.drafter.rotate("action", ["add", "delete", "payment", "untracked", "delete"])
        if action == "add" and absent:
            used = [
                number for other in self.amendments if other.contract is amendment.contract for number in other.after
            ]
            self._set_out(amendment, max(*amendment.contract.clauses, *used) + 1, self.rng.choice(absent))
        elif action == "delete":
            untouched = (clause for clause in clauses.values() if not clause.amended_by)
            number = self.rng.choice([c.number for c in untouched if c.kind not in ("", "term", "payment")])
            self._say(amendment, number, ["{} is deleted.", "{} ceases to have effect and is removed."])
            del clauses[number]
        elif action == "payment" and not kinds["payment"].amended_by:
            self._reword(amendment, kinds["payment"], "within thirty (30) days", "within forty-five (45) days")
        else:
            self._set_out(amendment, kinds[""].number, "", kinds[""].heading)

    def _spoil(self, amendment: Amendment, standing: Clauses) -> None:
        """Add a fault to an amendment whose other instructions are good."""
        fault = self.drafter.rotate("fault", ["words", "clause", "contract", "clause", "untracked words"])
        kinds = {clause.kind: clause for clause in amendment.after.values()}
        if fault == "contract":
            amendment.misdated = True
        elif fault == "clause":
            gone = [number for number in amendment.contract.clauses if number not in standing]
            number = gone[0] if gone else 38
            quoted = self.drafter.clause(amendment.contract.style, number, "", "Audit")
            self._say(amendment, number, ["{} is deleted and replaced with the following:"], quoted)
        else:
            self._reword(amendment, kinds["payment" if fault == "words" else ""], "fourteen (14) days", "ten (10) days")

    def standing(self, contract: Contract, day: date) -> Clauses:
        applied = [
            amendment.after
            for amendment in self.amendments
            if amendment.contract is contract and amendment.outcome == "applied" and amendment.effective <= day
        ]
        return applied[-1] if applied else contract.clauses
