"""Reads contracts in the three drafters' layouts."""

import csv
import re
import tomllib
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

INPUTS = Path("inputs")
DATE = r"(\d+ \w+ \d{4}|\w+ \d+, \d{4}|\d\d\.\d\d\.\d{4})"


@dataclass(frozen=True)
class Layout:
    page: str
    """Matches a numbered page of the body."""
    heading: str
    closing: str
    supplier: str


LONDON = Layout(
    r"[^\n]*\n(?P<body>.*)Page (?P<number>\d+) of \d+\s*",
    r"^(\d+)\. ([A-Z].*)$",
    r"^This Agreement has been entered into",
    r"\([12]\) ([^“]+) \(the “Supplier”\)",
)
BOSTON = Layout(
    r"(?P<body>.*)- (?P<number>\d+) -\n[^\n]*\s*",
    r"^ +ARTICLE ([IVX]+)\n +(.+)$",
    r"^IN WITNESS WHEREOF",
    r"by and between (.+?) \(“Supplier”\)",
)
HOUSE = Layout(
    r"(?:WX\S+ +)?(?P<number>\d+)[^\n]*\n(?P<body>.*)WEX\d+\s*",
    r"^§ (\d+) ([A-Z][^.]*)\.",
    r"^Signatures$",
    r"Supplier: (.+?) Introduced by",
)


@dataclass(frozen=True)
class Clause:
    heading: str
    text: str
    source: str
    pages: tuple[int, int]
    amended_by: tuple[str, ...] = ()


@dataclass
class Contract:
    reference: str
    file: str
    counterparty: str
    made: date
    effective: date
    secret: bool
    clauses: dict[int, Clause]

    def quote(self, clause: Clause) -> str:
        return "[withheld]" if self.secret else clause.text


class Body:
    """A document's text without its page furniture."""

    def __init__(self, file: str, pages: list[tuple[int, str]]) -> None:
        self.file, self.text = file, ""
        self._starts = []
        for number, text in pages:
            self._starts.append((len(self.text), number))
            self.text += text.rstrip().lstrip("\n") + "\n"

    def clause(self, heading: str, start: int, wording: int, end: int) -> Clause:
        last = len(self.text[:end].rstrip()) - 1
        first_page, last_page = (max(page for at, page in self._starts if at <= place) for place in (start, last))
        return Clause(heading, tidy(self.text[wording:end]), self.file, (first_page, last_page))


def tidy(text: str) -> str:
    return " ".join(re.sub(r"-\n\s*", "", text).split())


def plain(name: str) -> str:
    return " ".join(name.lower().replace("&", "and").replace(".", "").replace(" ltd", " limited").split())


def find(pattern: str, text: str) -> str:
    found = re.search(pattern, text)
    return found[1] if found else ""


def read_date(text: str) -> date:
    form = "%d.%m.%Y" if "." in text else "%B %d, %Y" if "," in text else "%d %B %Y"
    return datetime.strptime(text, form).date()


def read_number(text: str) -> int:
    if text.isdigit():
        return int(text)
    return 10 * text.count("X") + 5 * text.count("V") + text.count("I") - 2 * text.endswith(("IV", "IX"))


def supplier_ids() -> dict[str, str]:
    with open(INPUTS / "counterparties.csv", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return {plain(name): row["id"] for row in rows for name in [row["name"], *row["formerly"].split(";")] if name}


def playbook() -> dict[str, str]:
    kinds = tomllib.loads((INPUTS / "playbook.toml").read_text("utf-8"))
    return {plain(heading): kind for kind, headings in kinds.items() for heading in headings}


def read_contract(path: Path, suppliers: dict[str, str]) -> Contract:
    pages = path.read_text("utf-8").replace("ﬁ", "fi").replace("ﬂ", "fl").split("\f")
    layout = LONDON if "Client ref" in pages[0] else BOSTON if "Contract No." in pages[0] else HOUSE
    numbered = (re.fullmatch(layout.page, page, re.S) for page in pages)
    body = Body(path.name, [(int(page["number"]), page["body"]) for page in numbered if page])
    main = re.split(layout.closing, body.text, flags=re.M)[0]
    headings = list(re.finditer(layout.heading, main, re.M))
    ends = [heading.start() for heading in headings[1:]] + [len(main)]
    clauses = {
        read_number(heading[1]): body.clause(heading[2], heading.start(), heading.end(), end)
        for heading, end in zip(headings, ends, strict=True)
    }
    opening = tidy(main[: headings[0].start()])
    made = find(DATE, opening)
    effective = find(f"(?:takes effect on|effective as of|Effective Date:) {DATE}", opening) or made
    return Contract(
        reference=find(r"(WX-\d+-\d+)", pages[0]),
        file=path.name,
        counterparty=suppliers[plain(find(layout.supplier, opening))],
        made=read_date(made),
        effective=read_date(effective),
        secret="LEGAL EYES ONLY" in pages[0],
        clauses=clauses,
    )
