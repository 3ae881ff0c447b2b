"""The words of clauses, and the facts that they state."""

import random
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

PLAYBOOK: dict[str, list[str]] = tomllib.loads((Path(__file__).parent / "given/inputs/playbook.toml").read_text())
UNTRACKED = [
    *("Terminology", "Supply of Services", "Termination Assistance", "Liability for Subcontractors", "Insurance"),
    *("Payment Card Security", "Intellectual Property", "Audit", "Notices", "Change Control", "Staff and Vetting"),
    *("Service Levels", "Anti-Bribery", "Entire Agreement", "Waiver", "Health and Safety"),
]
OPENINGS = {
    "termination": "Either party may end this Agreement by notice if the other commits a material breach.",
    "payment": "The Customer shall pay each undisputed invoice within thirty (30) days of receiving it.",
    "indemnity": "The Supplier shall indemnify the Customer against third-party claims arising from the Services.",
    "confidentiality": "Each party shall keep the other’s confidential information secret.",
    "data_protection": "The Supplier shall process personal data only on the Customer’s documented instructions.",
    "assignment": "Neither party may assign its rights without the other’s prior written consent.",
    "force_majeure": "Neither party is liable for delay caused by fire, flood or other events beyond its control.",
    "governing_law": "This Agreement and any non-contractual claims are governed by the law of England and Wales.",
}
CONDITIONS = [
    *("", "", "Subject to {other} and to any applicable law, ", "Except where {other} provides otherwise, "),
    *("On reasonable written request, ", "At its own cost and without undue delay, ", "Where a conflict arises, "),
]
SUBJECTS = ["the Supplier shall", "the Customer may", "each party shall", "the Supplier’s representative shall"]
DUTIES = [
    "keep complete and up-to-date records of the matters described in this provision",
    "notify the other party of any circumstances that significantly affect performance",
    "take commercially reasonable steps to mitigate the consequences of any deficiency",
    "provide sufficient information to demonstrate compliance with these requirements",
    "ensure that affiliates and subcontractors observe equivalent obligations",
    "refer any unresolved difference to the designated relationship managers",
    "confirm in writing the arrangements that have been made for continuity of supply",
    "co-operate with any regulator having jurisdiction over the Customer’s operations",
]
RIDERS = [
    *("", " within five (5) Business Days", " in accordance with good industry practice"),
    *(", but nothing in {other} is affected", " at the premises identified in the specification"),
    ", whether or not the relevant purchase order has been fulfilled",
]
# Words, and months.
FIRST_PERIODS = [("thirty-six (36) months", 36), ("five (5) years", 60), ("two years", 24), ("18 months", 18)]
FIRST_PERIODS += [("four (4) years", 48)]
RENEWALS = [("twelve (12) months", 12), ("one (1) year", 12), ("six (6) months", 6), ("24 months", 24)]
# Words, months and days.
NOTICES = [("ninety (90) days", 0, 90), ("three (3) months", 3, 0), ("six weeks", 0, 42), ("120 days", 0, 120)]
NOTICES += [("one (1) month", 1, 0), ("sixty (60) days", 0, 60), ("eight (8) weeks", 0, 56)]
TERMS = [
    "This Agreement starts on the Effective Date and continues for an initial term of {first}.|It then renews "
    "automatically for successive periods of {renewal}, unless either party gives written notice at least {notice} "
    "before the end of the current period.",
    "Unless a party objects in writing no later than {notice} before the current period ends, this Agreement is "
    "extended by a further {renewal} each time.|The first period is {first} from the Effective Date.",
    "The Supplier is appointed for {first}, of which the first 90 days are a trial.|The appointment rolls over for "
    "{renewal} at a time. Notice to prevent that must arrive {notice} or more beforehand.",
    "This Agreement starts on the Effective Date and continues for an initial term of {first}.|It then expires without "
    "notice, but the parties may agree in writing to renew it for up to {renewal}.",
]
LIMITS = [
    ("shall not exceed {sum}", "sum"),
    ("is limited to {percent}% of the Annual Charges", "share"),
    ("shall not exceed the greater of {sum} and {percent}% of the Annual Charges", "greater"),
    ("is limited to {percent}% of the Annual Charges or {sum}, whichever is lower", "lesser"),
    ("shall not exceed twice the Annual Charges", "twice"),
    ("is limited to {sum} or, if higher, {percent}% of the Annual Charges", "greater"),
    ("is not subject to any financial limit", "none"),
]
SUMS = [("£250,000", 250000), ("£1.5 million", 1500000), ("GBP 400,000", 400000), ("£75,000", 75000)]
SUMS += [("£2 million", 2000000)]


@dataclass(frozen=True)
class Term:
    first: int
    renewal: int
    notice: tuple[str, int, int] | None


@dataclass(frozen=True)
class Limit:
    rule: str
    pounds: int
    percent: int


@dataclass(frozen=True)
class Clause:
    number: int
    kind: str
    heading: str
    paragraphs: tuple[str, ...]
    facts: Term | Limit | None = None
    source: str = ""
    amended_by: tuple[str, ...] = ()

    def reworded(self, old: str, new: str) -> "Clause":
        return replace(self, paragraphs=tuple(text.replace(old, new) for text in self.paragraphs))


def roman(number: int) -> str:
    return "X" * (number // 10) + ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"][number % 10]


def cite(style: str, number: int) -> str:
    return {"london": f"clause {number}", "boston": f"Article {roman(number)}", "house": f"§ {number}"}[style]


class Drafter:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self._turns: Counter[str] = Counter()

    def rotate[T](self, topic: str, choices: Sequence[T]) -> T:
        """Choices come round in turn, so that every fixture has every phrasing."""
        self._turns[topic] += 1
        return choices[self._turns[topic] % len(choices)]

    def _sentence(self, style: str) -> str:
        pick = self.rng.choice
        text = f"{pick(CONDITIONS)}{pick(SUBJECTS)} {pick(DUTIES)}{pick(RIDERS)}."
        return text[0].upper() + text[1:].format(other=cite(style, self.rng.randint(1, 18)))

    def _term(self) -> tuple[list[str], Term]:
        form, first = self.rotate("term", TERMS), self.rotate("first", FIRST_PERIODS)
        renewal, notice = self.rng.choice(RENEWALS), self.rotate("notice", NOTICES)
        text = form.format(first=first[0], renewal=renewal[0], notice=notice[0])
        return text.split("|"), Term(first[1], renewal[1], notice if "{notice}" in form else None)

    def _limit(self) -> tuple[list[str], Limit]:
        (form, rule), (words, pounds) = self.rotate("limit", LIMITS), self.rotate("sum", SUMS)
        percent = self.rng.choice([100, 125, 150, 300])
        texts = [
            f"In all other cases the Supplier’s total liability {form.format(sum=words, percent=percent)}.",
            "The Customer’s total liability shall not exceed £50,000.",
        ]
        self.rng.shuffle(texts)
        special = ["For loss of personal data the Supplier’s liability shall not exceed £5,000,000."]
        opening = "Nothing in this Agreement limits liability for fraud, or for death or injury caused by negligence."
        return [opening, *special * self.rng.randint(0, 1), *texts], Limit(rule, pounds, percent)

    def clause(self, style: str, number: int, kind: str, heading: str = "") -> Clause:
        """An untracked clause has a heading and no kind."""
        rng = self.rng
        facts: Term | Limit | None = None
        texts = [OPENINGS[kind]] if kind in OPENINGS else []
        if kind == "term":
            texts, facts = self._term()
        elif kind == "liability":
            texts, facts = self._limit()
        texts += [" ".join(self._sentence(style) for _ in range(rng.randint(1, 3))) for _ in range(rng.randint(2, 4))]
        label = {"london": "{0}.{1}", "boston": "Section {0}.{1:02}.", "house": "({1})"}[style]
        paragraphs = tuple(f"{label.format(number, index)} {text}" for index, text in enumerate(texts, 1))
        heading = heading or rng.choice(PLAYBOOK[kind])
        return Clause(number, kind, heading.replace(" and ", rng.choice([" and ", " & "])), paragraphs, facts)
