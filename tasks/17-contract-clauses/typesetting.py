"""Lays contracts and amendments out in pages, and notes where each clause fell."""

import random
from datetime import date, timedelta

from drafting import Clause, Drafter, roman
from portfolio import Amendment, Contract, Supplier

US = "Wexcombe Logistics Limited"
WIDTH = 84

type Pages = dict[int, list[int]]


class Galley:
    """Lines, each with the number of the clause that it belongs to, or 0."""

    def __init__(self, depth: int, hyphenate: bool = False) -> None:
        self.depth, self.hyphenate = depth, hyphenate
        self.lines: list[tuple[str, int]] = []

    def add(self, text: str, clause: int = 0, first: int = 0, rest: int = 0) -> None:
        line, *words = text.split(" ")
        line = " " * first + line
        for word in words:
            room = WIDTH - len(line) - 1
            if len(word) <= room:
                line += f" {word}"
                continue
            if self.hyphenate and room > 4 and len(word) > 7 and word.isalpha():
                cut = min(room - 1, len(word) - 3)
                line, word = f"{line} {word[:cut]}-", word[cut:]
            self.lines.append((line, clause))
            line = " " * rest + word
        self.lines += [(line, clause), ("", 0)]

    def centre(self, texts: list[str], clause: int = 0) -> None:
        """Centred lines are kept together on a page."""
        while len(self.lines) % self.depth > self.depth - len(texts):
            self.lines.append(("", 0))
        self.lines += [*((text.center(WIDTH).rstrip(), clause) for text in texts), ("", 0)]

    def paginate(self) -> tuple[list[str], Pages]:
        lines = self.lines[:-1]
        where: Pages = {}
        for index, (_, clause) in enumerate(lines):
            page = index // self.depth + 1
            where.setdefault(clause, [page, page])[1] = page
        starts = range(0, len(lines), self.depth)
        return ["\n".join(text for text, _ in lines[start : start + self.depth]) for start in starts], where


def british(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def spell(supplier: Supplier, rng: random.Random) -> str:
    name = rng.choice(supplier.names).replace("Limited", rng.choice(["Limited", "Ltd", "Ltd."]))
    return name.replace("&", rng.choice(["&", "and"]))


def set_clause(galley: Galley, style: str, clause: Clause, tag: int) -> None:
    paragraphs = list(clause.paragraphs)
    if style == "london":
        galley.add(f"{clause.number}. {clause.heading.upper()}", tag)
    elif style == "boston":
        galley.centre([f"ARTICLE {roman(clause.number)}", clause.heading], tag)
    else:
        paragraphs[0] = f"§ {clause.number} {clause.heading}. {paragraphs[0]}"
    for text in paragraphs:
        galley.add(text, tag, *{"london": (2, 7), "boston": (8, 0), "house": (0, 0)}[style])


def opening(contract: Contract, other: Supplier, rng: random.Random) -> list[str]:
    made, effective, name = contract.made, contract.effective, spell(contract.supplier, rng)
    stated, guarantor = made != effective, spell(other, rng)
    if contract.style == "london":
        parties = [f"{US.upper()} (the “Customer”)", f"{name.upper()} (the “Supplier”)"]
        rng.shuffle(parties)
        return [
            f"THIS AGREEMENT is dated {british(made)} and is made between:",
            *(f"({number}) {party}" for number, party in enumerate(parties, 1)),
            f"The Customer used to obtain similar services from {guarantor} under terms dated 1 April 2016.",
            *[f"This Agreement takes effect on {british(effective)} (the “Effective Date”)."] * stated,
        ]
    if contract.style == "boston":
        start = f", effective as of {effective:%B} {effective.day}, {effective.year}," if stated else ""
        return [
            f"This Agreement is entered into on {made:%B} {made.day}, {made.year}{start} by and between {name} "
            f"(“Supplier”) and {US} (“Customer”).",
            f"WHEREAS {guarantor} has separately guaranteed performance, the parties agree as follows:",
        ]
    dates = [f"Made on: {made:%d.%m.%Y}", *[f"Effective Date: {effective:%d.%m.%Y}"] * stated]
    return [f"Customer: {US}", f"Supplier: {name}", f"Introduced by: {guarantor}", *dates]


def set_contract(contract: Contract, other: Supplier, drafter: Drafter) -> tuple[str, Pages]:
    rng, style, reference = drafter.rng, contract.style, contract.reference
    galley = Galley(rng.randint(44, 52), hyphenate=style == "boston")
    if style == "house":
        galley.centre(["SUPPLY TERMS", contract.marking])
    for text in opening(contract, other, rng):
        galley.add(text)
    for number, clause in contract.clauses.items():
        set_clause(galley, style, clause, number)
    closing, schedule = {
        "london": ("This Agreement has been entered into on the date stated at the beginning of it.", "SCHEDULE 1"),
        "boston": ("IN WITNESS WHEREOF, the parties have executed this Agreement.", "EXHIBIT A"),
        "house": ("Signatures", "Annex 1"),
    }[style]
    for text in (closing, "For the Customer: /s/ M. Okonedo", "For the Supplier: /s/ T. Lindqvist"):
        galley.add(text)
    galley.centre([schedule, "Terms to be imposed on subcontractors"])
    for number, kind in enumerate(["confidentiality", "data_protection", "assignment", "force_majeure"], 1):
        set_clause(galley, style, drafter.clause(style, number, kind), 0)
    bodies, where = galley.paginate()

    cover = "\n\n\n".join(text.center(WIDTH).rstrip() for text in ("", contract.marking, "SERVICES AGREEMENT"))
    if style == "london":
        contents = [f"{f'{n}. {c.heading.upper()} ':.<70} {where[n][0]}" for n, c in contract.clauses.items()]
        pages = [
            f"{cover}\n\nClient ref: {reference}\n\nPellam & Voyce, Solicitors",
            "\n".join(["CONTENTS", *contents]),
        ]
        pages += [
            f"{'Services Agreement':<70}{reference}\n\n{body}\n\n{f'Page {number} of {len(bodies)}':>{WIDTH}}"
            for number, body in enumerate(bodies, 1)
        ]
    elif style == "boston":
        contents = [f"{f'ARTICLE {roman(n)}':<16}{c.heading:<56}{where[n][0]}" for n, c in contract.clauses.items()]
        stamp = f"{rng.randint(4000, 4999)}-{rng.randint(1000, 9999)} v.{rng.randint(1, 9)}"
        pages = [f"{cover}\n\nContract No. {reference}\n\nAshby Crane LLP"]
        numbered = [("i", "\n".join(["TABLE OF CONTENTS", *contents])), *enumerate(bodies, 1)]
        pages += [f"{body}\n\n{f'- {number} -':>44}\n{stamp}" for number, body in numbered]
    else:
        stamped = rng.randrange(10**6)
        pages = []
        for number, body in enumerate(bodies, 1):
            header = f"{reference:<80}{number}" if number % 2 else f"{number:<72}Supply Terms"
            page = f"{header}\n\n{body}\n\n{f'WEX{stamped + number:07}':>{WIDTH}}"
            pages.append(page.replace("fi", "ﬁ").replace("fl", "ﬂ"))
    text = "\n\f".join(pages) + "\n"
    return text.replace("\n", "\r\n") if style == "house" else text, where


def set_amendment(amendment: Amendment, drafter: Drafter) -> tuple[str, Pages]:
    rng, contract, galley = drafter.rng, amendment.contract, Galley(30)
    name = spell(contract.supplier, rng)
    made = british(contract.made.replace(year=2018) if amendment.misdated else contract.made)
    letter = drafter.rotate("form", [True, False])
    written = amendment.effective + timedelta(drafter.rotate("written", [0, -45, 150, -200, 20]))
    written = max(written, contract.effective)
    start = "the date of this document" if written == amendment.effective else british(amendment.effective)
    if letter:
        head = [US, f"To: {name}", british(written), "Dear Sirs"]
        head.append(
            f"We refer to our agreement with you dated {made}. With effect from {start} it is varied as follows."
        )
    else:
        head = ["DEED OF VARIATION", f"Dated {british(written)}"]
        head.append(f"{name} and {US} are parties to an agreement made on {made}, and now agree to change it.")
    for text in head:
        galley.add(text)
    for index, (text, quoted) in enumerate(amendment.instructions):
        galley.add(f"({'abc'[index]}) {text}" if letter else f"{index + 1}. {text}", rest=4)
        if quoted:
            for part in [f"“{quoted.heading}", *quoted.paragraphs[:-1], f"{quoted.paragraphs[-1]}”"]:
                galley.add(part, quoted.number, 8, 8)
    galley.add("All other terms stay as they are." if letter else f"These changes take effect on {start}.")
    signatures = ["/s/ M. Okonedo", "/s/ R. Achterberg"]
    if amendment.outcome == "unsigned":
        signatures[drafter.rotate("unsigned", [1, 1, 0])] = "____________________"
    for role, signature in zip(
        ["Yours faithfully,", "Agreed:"] if letter else ["Customer:", "Supplier:"], signatures, strict=True
    ):
        galley.add(f"{role} {signature}")
    bodies, where = galley.paginate()
    return "\f".join(f"{body}\n\n{f'[{n}/{len(bodies)}]':>44}\n" for n, body in enumerate(bodies, 1)), where
