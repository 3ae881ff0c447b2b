"""The desk as it really is: people, tickets and what they wrote. Files are rendered from this."""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

DOMAIN = "larkfield.example.com"
PRIORITIES = ["low", "normal", "high", "urgent"]
FIRST_REPLY_MINUTES = {"urgent": 45, "high": 210, "normal": 570, "low": 1980}
SWITCHED_OFF = datetime(2025, 5, 30, 16, tzinfo=UTC)
AS_OF = datetime(2025, 6, 2, 11, 20, tzinfo=UTC)

FIRST = "Ines Tomas Priya Callum Noor Wen Marta Deniz Oona Felix Ravi Sunniva Jonah Leila Bram Chidi Yara Emil Kaito"
LAST = "Moreau Reyes Nair Baird Haddad Zhou Kowal Aydin Virta Brandt Iyer Dahl Pike Amini Smit Okafor Costa Novak Mori"
PARTS = ["rear brake", "Dérailleur", "dérailleur hanger", "saddle", "battery", "pannier rack", "headset", "chain guard"]
SUBJECTS = [
    "Problem with the {part}",
    "Order {order}: {part} missing",
    "Refund for {part} – order {order}",
    "10% off the {part}?",
    "Voucher SPRING_10 & the {part} on order {order}",
    "Warranty question about the {part} that came with my touring bike last autumn, order {order}",
]
QUESTIONS = [
    "The {part} started to rattle after {n} km.",
    "I paid £{n} for order {order} & have heard nothing since.",
    "On Tuesday the courier left the box at the café next door.",
    "Your manual says <see dealer> for the {part}, which doesn’t help.",
    "Could you ring me on 01632 960{n}?",
    "From what I can see, the {part} is the wrong size -- too small.",
    "The parcel number is {parcel} if that helps.",
]
ANSWERS = [
    "Sorry about that. A new {part} goes out today as parcel {parcel}.",
    "Could you send a photo of the {part}?",
    "I’ve refunded £{n} on order {order}.",
    "Keep the torque < 6 Nm & check again after {n} km.",
]
NOTES = ["Third {part} from this batch.", "Supplier quotes {n} days.", "Goodwill up to £{n} approved."]


@dataclass(frozen=True)
class Person:
    name: str
    email: str
    active: bool = True


@dataclass(frozen=True)
class Text:
    typed: str
    kept: str
    """With card numbers masked."""


@dataclass(frozen=True)
class Comment:
    author: Person
    text: Text
    at: datetime
    internal: bool = False


@dataclass
class Ticket:
    id: int
    subject: str
    requester: Person
    created: datetime
    comments: list[Comment] = field(default_factory=list)
    status: str = "new"
    priority: str = "normal"
    assignee: Person | None = None
    version: int = 1
    merged_into: int | None = None

    def shown(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "subject": self.subject,
            "requester": self.requester.email,
            "assignee": self.assignee.email if self.assignee else None,
            "status": self.status,
            "priority": self.priority,
            "created_at": stamp(self.created),
            "version": self.version,
            "merged_into": self.merged_into,
            "comments": [
                {"author": c.author.email, "body": c.text.kept, "internal": c.internal, "created_at": stamp(c.at)}
                for c in sorted(self.comments, key=lambda comment: comment.at)
            ],
        }


type Desk = dict[int, Ticket]


def stamp(time: datetime) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def shown(desk: Desk) -> list[dict[str, Any]]:
    return [desk[number].shown() for number in sorted(desk)]


class World:
    def __init__(self, rng: random.Random, size: int) -> None:
        self.rng = rng
        names = [f"{first} {last}" for first in FIRST.split() for last in LAST.split()]
        rng.shuffle(names)
        self.staff = [self._person(name, DOMAIN, index >= 3) for index, name in enumerate(names[:12])]
        self.leavers, self.active = self.staff[:3], self.staff[3:]
        self.customers = [
            self._person(name, rng.choice(["example.net", "example.org", "post.example.com"]))
            for name in names[12 : 12 + size // 5]
        ]
        self.cards: list[str] = []
        self.desk: Desk = {}
        number = rng.randint(1000, 3000)
        for index in range(size):
            number += rng.choice([1, 1, 1, 2])
            # The last half is recent, so that there is plenty of unfinished work.
            left = size - index
            hours = 30 + left * 1.5 + max(0, left - size // 2) * 30
            created = SWITCHED_OFF - timedelta(seconds=int(hours * 3600) + rng.randrange(3600))
            self.desk[number] = self._ticket(number, created, recent=index >= size // 2)

    @staticmethod
    def _person(name: str, domain: str, active: bool = True) -> Person:
        return Person(name, f"{name.lower().replace(' ', '.')}@{domain}", active)

    def fill(self, pattern: str) -> str:
        rng = self.rng
        order, parcel = f"LC-{rng.randint(10000, 99999)}", rng.randrange(10**19, 10**20)
        return pattern.format(part=rng.choice(PARTS), n=rng.randint(100, 999), order=order, parcel=parcel)

    def subject(self) -> str:
        return self.fill(self.rng.choice(SUBJECTS))

    def text(self, patterns: list[str]) -> Text:
        rng = self.rng
        words = "\n".join(self.fill(pattern) for pattern in rng.sample(patterns, rng.randint(1, 3)))
        if patterns is not QUESTIONS or rng.random() > 0.05:
            return Text(words, words)
        digits = f"4{rng.randrange(10**14):014}"
        doubled = sum(sum(divmod(int(digit) * (2 - place % 2), 10)) for place, digit in enumerate(digits))
        digits += str(-doubled % 10)
        card = rng.choice(["", " ", "-"]).join(digits[start : start + 4] for start in range(0, 16, 4))
        self.cards.append(card)
        return Text(
            f"{words}\nPlease refund {card}, thanks.", f"{words}\nPlease refund [card ending {card[-4:]}], thanks."
        )

    def _ticket(self, number: int, created: datetime, recent: bool) -> Ticket:
        rng = self.rng
        ticket = Ticket(number, self.subject(), rng.choice(self.customers), created)
        ticket.status = rng.choice(["new", "open", "open", "pending", "resolved", "closed"]) if recent else "closed"
        ticket.priority = rng.choices(PRIORITIES, [2, 5, 2, 1])[0]
        if ticket.status != "new" and rng.random() < 0.8:
            ticket.assignee = rng.choice(self.staff if ticket.status in ("resolved", "closed") else self.active)
        ticket.comments.append(Comment(ticket.requester, self.text(QUESTIONS), created))
        for _ in range(rng.randint(0, 1 if ticket.status == "new" else 4)):
            at = ticket.comments[-1].at + timedelta(seconds=rng.randint(600, 20000))
            patterns = rng.choice(
                [QUESTIONS, NOTES] if ticket.status == "new" else [QUESTIONS, NOTES, ANSWERS, ANSWERS]
            )
            author = ticket.requester if patterns is QUESTIONS else rng.choice(self.staff)
            ticket.comments.append(Comment(author, self.text(patterns), at, patterns is NOTES))
        return ticket
