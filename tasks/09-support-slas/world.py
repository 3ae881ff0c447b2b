"""Desks, contracts and the lives of tickets. Each ticket's clocks are noted down as its life is made up."""

import itertools
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

START = int(datetime(2024, 1, 1, tzinfo=UTC).timestamp())
DAY, SLOT, DAYS = 86400, 900, 180
WEEK = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
PLANS = ["bronze", "silver", "gold", "platinum"]
PRIORITIES = ["urgent", "high", "normal", "low"]
ROLES = ["Agent", "agent", "Team lead", "agent", "bot", "sales", "engineer"]


def day_of(number: int) -> date:
    return date(2024, 1, 1) + timedelta(days=number)


@dataclass
class Desk:
    name: str
    zone: str
    hours: dict[str, list[str]]
    holidays: list[date]
    special: dict[date, list[str]]

    def __post_init__(self) -> None:
        zone = ZoneInfo(self.zone)
        self.open = [self.is_open(datetime.fromtimestamp(START + n * SLOT, zone)) for n in range(DAYS * DAY // SLOT)]
        self.before = [0, *itertools.accumulate(self.open)]

    def spans(self, day: date) -> list[list[str]]:
        usual = [] if day in self.holidays else self.hours.get(WEEK[day.weekday()], [])
        return [span.split("-") for span in self.special.get(day, usual)]

    def is_open(self, local: datetime) -> bool:
        now, today = local.time().isoformat("minutes"), local.date()
        from_today = any(start <= now and (now < end or end < start) for start, end in self.spans(today))
        return from_today or any(now < end < start for start, end in self.spans(today - timedelta(days=1)))

    def reading(self, moment: int) -> int:
        """Seconds for which the desk has been open this year, counted in quarter hours."""
        slot, into = divmod(moment - START, SLOT)
        return self.before[slot] * SLOT + into * self.open[slot]


@dataclass(frozen=True)
class Contract:
    account: str
    plan: str
    desk: Desk
    first: int
    last: int | None


@dataclass(frozen=True)
class Target:
    response: int
    resolution: int
    always: bool


@dataclass(frozen=True)
class Person:
    id: int
    role: str
    extension: int


@dataclass(frozen=True)
class Call:
    at: int
    ticket: int
    person: Person
    outbound: bool = True
    answered: bool = True
    seconds: int = 60


@dataclass
class Ticket:
    number: int
    account: str
    contract: Contract | None
    created: int
    events: list[tuple[int, str, str, int]] = field(default_factory=list)
    """Time, kind, value and who did it."""
    priorities: list[tuple[int, str]] = field(default_factory=list)
    phases: list[tuple[int, str]] = field(default_factory=list)
    answered: int | None = None


def make_desks(rng: random.Random, night: bool) -> list[Desk]:
    opens = rng.choice(["08:00", "08:30", "09:00"])
    weeks: list[tuple[str, str, Mapping[str, Sequence[str]]]] = [
        ("dublin", "Europe/Dublin", dict.fromkeys(WEEK[:5], (f"{opens}-17:30",))),
        ("chicago", "America/Chicago", dict.fromkeys(WEEK[:5], ("07:00-19:00",)) | {"sat": ("09:00-13:00",)}),
        ("pune", "Asia/Kolkata", dict.fromkeys(WEEK[:5], (f"{opens}-12:45", "13:30-18:00"))),
        ("riyadh", "Asia/Riyadh", dict.fromkeys(["sun", *WEEK[:4]], (f"{opens}-16:00",))),
    ]
    if night:
        weeks[:2] = [(f"{name}-night", zone, dict.fromkeys(WEEK[1:], ("22:00-06:00",))) for name, zone, _ in weeks[:2]]
    desks = []
    for name, zone, hours in weeks:
        # Clear of March, so that the nights when the clocks change are worked.
        days = [day_of(n) for n in rng.sample([*range(55), *range(95, 160)], 12)]
        special = {day: ["23:00-04:00" if "night" in name else "10:00-12:30"] for day in sorted(days[7:])}
        desks.append(Desk(name, zone, {day: list(spans) for day, spans in hours.items()}, sorted(days[:8]), special))
    return desks


class Support:
    def __init__(self, seed: int, edge: bool) -> None:
        self.rng = rng = random.Random(seed)
        self.desks = make_desks(rng, night=edge)
        self.targets = {
            (plan, priority): Target(
                response=rng.choice([15, 30, 45]) * (rank + 1) * (4 - level) * 60,
                resolution=rng.choice([2, 3, 4]) * (rank + 1) * (4 - level) * 3600,
                always=rank < level - 1,
            )
            for level, plan in enumerate(PLANS)
            for rank, priority in enumerate(PRIORITIES)
        }
        self.staff = [Person(n, ROLES[k % 7], 200 + k) for k, n in enumerate(rng.sample(range(1000, 9999), 35))]
        self.agents = [person for person in self.staff if person.role in ROLES[:4]]
        self.others = [person for person in self.staff if person.role in ROLES[4:]]
        self.accounts = {f"AC-{n}": self.contracts(f"AC-{n}") for n in rng.sample(range(1000, 9999), 240)}
        self.calls: list[Call] = []
        times = sorted(START + rng.randrange(165 * DAY) for _ in range(1200 if edge else 21_500))
        codes, first = list(self.accounts), rng.randrange(90_000, 95_000)
        self.tickets = [self.live(first + n, rng.choice(codes), created) for n, created in enumerate(times)]

    def contracts(self, account: str) -> list[Contract]:
        """None, one, a lapse, or a short upgrade on top of a standing contract. The one that applies comes first."""
        turn = self.rng.randrange(30, 120)
        terms: list[list[tuple[int, int | None]]] = [
            [],
            [(turn + 9, None), (-300, turn)],
            [(turn, turn + 30), (-200, None)],
            [(-self.rng.randrange(700), None)],
        ]
        [chosen] = self.rng.choices(terms, weights=[1, 1, 1, 4])
        return [Contract(account, self.rng.choice(PLANS), self.rng.choice(self.desks), *term) for term in chosen]

    def live(self, number: int, account: str, created: int) -> Ticket:
        rng, day = self.rng, (created - START) // DAY
        contract = next((c for c in self.accounts[account] if c.first <= day <= (c.last or DAYS)), None)
        ticket = Ticket(number, account, contract, created, phases=[(created, "new")])
        customer, agent, now = rng.randrange(100_000, 999_999), rng.choice(self.agents), created

        def wait(most: int) -> int:
            nonlocal now
            now += 2 + int(most * rng.random() ** 2)
            return now

        def happen(kind: str, value: str, who: int, most: int) -> None:
            ticket.events.append((wait(most), kind, value, who))
            if kind == "status":
                ticket.phases.append((now, value))
            elif kind == "priority":
                ticket.priorities.append((now, value))

        ticket.priorities.append((created, rng.choice(PRIORITIES)))
        ticket.events.append((created, "created", ticket.priorities[0][1], customer))
        luck = rng.random()
        if luck < 0.04:
            happen("status", "spam" if luck < 0.025 else "merged", agent.id, 3 * DAY)
            if luck > 0.01:
                return ticket
            happen("status", "open", agent.id, DAY)
        for kind in rng.sample(range(7), 2):
            if kind < 3:
                happen("comment", "public", [rng.choice(self.others).id, customer][kind % 2], 900)
            elif kind == 3:
                happen("comment", "private", agent.id, 3000)
            elif kind == 4:
                happen("priority", rng.choice(PRIORITIES), agent.id, 3000)
            elif kind == 5:
                happen("assigned", str(agent.id), agent.id, 900)
            else:
                faults = [(agent, False, True, 300), (agent, True, False, 75), (agent, True, True, 59)]
                self.calls.append(Call(wait(900), number, *rng.choice([*faults, (self.others[1], True, True, 200)])))
        if luck > 0.85:
            self.calls.append(Call(wait(DAY // 2), number, agent, seconds=rng.choice([60, 61, 415, 3605])))
        elif luck > 0.1:
            happen("comment", "public", agent.id, DAY // 2)
        else:
            happen("status", "pending", agent.id, 3000)
            happen("status", "solved", agent.id, DAY)
        ticket.answered = now
        for _ in range(rng.randrange(3) if luck > 0.1 else 0):
            happen("status", rng.choice(["pending", "pending", "hold", "solved"]), agent.id, DAY)
            happen("comment", "public", customer, 2 * DAY)
            happen("status", "open", customer, 30)
            if rng.random() < 0.25:
                happen("priority", rng.choice(PRIORITIES), agent.id, 3000)
        if 0.1 < luck < 0.98:
            happen("comment", "public", agent.id, DAY)
            happen("status", "solved", agent.id, 60)
            happen("status", "closed", self.others[0].id, 4 * DAY)
        return ticket
