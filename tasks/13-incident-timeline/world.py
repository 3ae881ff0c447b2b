"""What really happened: the hosts, the traffic and the trouble. Times are true epoch milliseconds."""

import random
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

MINUTE = 60_000
HOUR = 60 * MINUTE
PERIOD = 6 * HOUR
ZONES = ["Europe/Berlin", "America/Chicago", "Asia/Kolkata", "Europe/Dublin", "America/St_Johns", "Europe/Helsinki"]


def moment(at: int) -> datetime:
    return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=at)


def iso(at: int) -> str:
    return f"{moment(at):%Y-%m-%dT%H:%M:%S}.{at % 1000:03}Z"


@dataclass(frozen=True)
class Host:
    name: str
    role: str
    zone: str
    offset: int = 0
    stepped: int = 0
    """When its clock was put right, if ever."""
    old_logger: bool = False

    def clock(self, at: int) -> int:
        return at if 0 < self.stepped <= at else at + self.offset


class Trouble(NamedTuple):
    start: int
    end: int
    share: float
    statuses: tuple[int, ...]
    gateway_only: bool = False


@dataclass(frozen=True)
class Plan:
    seed: int
    edge: bool
    start: int
    office_zone: str
    hosts: list[Host]
    troubles: list[Trouble]
    accounts: list[str]

    def having(self, role: str) -> list[Host]:
        return [host for host in self.hosts if host.role == role]


class Hit(NamedTuple):
    """A request at a front door."""

    answered: int
    took: int
    rid: str
    method: str
    path: str
    query: str
    account: str
    status: int
    cart: str


class Event(NamedTuple):
    """A log record of level warning or worse."""

    at: int
    host: Host
    log: str
    level: str
    program: str
    template: str
    message: str
    shown: str


def make_plan(seed: int, edge: bool) -> Plan:
    rng = random.Random(seed)
    day = datetime(rng.randint(2022, 2025), rng.randint(5, 9), rng.randint(2, 7), rng.randint(19, 20), tzinfo=UTC)
    start = int(day.timestamp()) * 1000
    zones = rng.sample(ZONES, 6)
    numbers = rng.sample(range(1, 10), 6)
    first = start + rng.randint(80, 110) * MINUTE
    lull = first + rng.randint(9, 14) * MINUTE
    eased = lull + rng.randint(12, 18) * MINUTE
    relapse = eased + rng.randint(50, 70) * MINUTE
    partners = relapse + rng.randint(50, 70) * MINUTE
    troubles = [
        Trouble(first + 20_000, lull, 0.45, (500, 502, 504)),
        Trouble(lull + 2 * MINUTE, eased, 0.6, (500, 502, 503, 504)),
        Trouble(eased, eased + 6 * MINUTE, 0.25, (429,)),
        Trouble(relapse, relapse + 5 * MINUTE, 0.3, (500, 504)),
        Trouble(relapse + 8 * MINUTE, relapse + 11 * MINUTE, 0.2, (502, 429)),
        Trouble(partners, partners + 7 * MINUTE, 0.8, (502, 503), gateway_only=True),
    ]
    hosts = [Host(f"edge-{numbers[n]}", "edge", zones[n]) for n in (0, 1)]
    offsets = [-100 * rng.randint(900, 1900), 100 * rng.randint(40, 700), -100 * rng.randint(12, 300)]
    apps = [Host(f"app-{numbers[n + 2]}", "app", zones[n + 2], offsets[n]) for n in range(3)]
    apps[0] = replace(apps[0], stepped=lull + 5 * MINUTE + rng.randrange(MINUTE))
    if edge:
        apps[0] = replace(apps[0], offset=-offsets[0])
    old = rng.randrange(3)
    apps[old] = replace(apps[old], old_logger=True)
    hosts += [*apps, Host(f"db-{numbers[5]}", "database", zones[5], rng.choice([-100, 100]) * rng.randint(200, 1500))]
    accounts = [f"WF{number}" for number in rng.sample(range(10_000, 99_999), 700)]
    return Plan(seed, edge, start, rng.choice(ZONES), sorted(hosts, key=lambda host: host.name), troubles, accounts)


PAGES = ["/", "/events", "/events/search", "/seats", "/cart", "/account", "/checkout", "/checkout/quote"]


def traffic(plan: Plan, gateway: bool) -> list[Hit]:
    """The requests at the gateway or at the edge hosts, in the order in which they were answered."""
    rng = random.Random(f"{plan.seed} traffic {gateway}")
    chance = rng.random
    visits = (40_000 if gateway else 230_000) // (14 if plan.edge else 1)
    troubles = [trouble for trouble in plan.troubles if gateway or not trouble.gateway_only]
    by_minute = {at // MINUTE: trouble for trouble in troubles for at in range(trouble.start, trouble.end, 10_000)}
    salt = rng.getrandbits(39)
    hits: list[Hit] = []

    def hit(at: int, method: str, path: str, query: str, account: str, cart: str = "") -> int:
        trouble = by_minute.get(at // MINUTE)
        if trouble and at >= trouble.start and chance() < trouble.share:
            status = rng.choice(trouble.statuses)
        else:
            luck = chance()
            status = 500 if luck < 0.003 else (402 if cart else 404) if luck < 0.03 else 201 if cart else 200
        # An odd multiplier scatters the ids without ever repeating one.
        rid = f"{((2 * len(hits) + gateway) * 0x9E3779B97 + salt) % 2**40:010x}"
        took = 10_000 if status == 504 else 40 + int(chance() * 400)
        hits.append(Hit(at, took, rid, method, path, query, account, status, cart))
        return status

    for visit in range(visits):
        at = plan.start + 11_000 + int(chance() * (PERIOD - 50_000))
        kind = chance()
        account = plan.accounts[int(chance() ** 2 * len(plan.accounts))] if chance() < 0.8 else "-"
        if kind < 0.03:
            hit(at, "GET", "/healthz", "deep=1" if kind < 0.01 else "", "-")
        elif kind < 0.13:
            cart = f"k{2 * visit + gateway:x}"
            query = f"cart={cart}" if kind < 0.09 else f"via=app&cart={cart}&pay=card"
            buyer = "probe" if kind < 0.035 else account
            while hit(at, "POST", "/checkout", query, buyer, cart) != 201 and chance() < 0.65:
                at += 15_000 + int(chance() * 4 * MINUTE)
                if at > plan.start + PERIOD - MINUTE:
                    break
        else:
            path = PAGES[int(chance() * len(PAGES))]
            query = f"cart=k{2 * visit + gateway:x}" if path.startswith("/checkout") else ""
            hit(at, "POST" if path == "/checkout/quote" else "GET", path, query, "probe" if kind > 0.99 else account)
    return sorted(hits)


# Level, program, message, and how many come at any time and how many in each spell of trouble.
COMPLAINTS = {
    "shop.log": [
        ("warning", "shop.pool", "pool nearly full: {n} of 1000 connections in use", 12, 30),
        ("error", "shop.pool", "pool exhausted - waited {n} ms for a connection", 0, 90),
        ("warning", "shop.mail", "receipt for order {n} to <{email}> bounced, will retry", 14, 6),
        ("error", "shop.pay", 'card declined for {email}: issuer said "try later", code {n}', 6, 12),
        ("warning", "shop.seats", "hold on seat {n} in Salle Pléiade expired", 8, 2),
        ("critical", "shop.main", "worker {n} is not responding", 0, 2),
    ],
    "postgresql.log": [
        ("error", "", "deadlock detected", 3, 25),
        ("error", "", "canceling statement due to statement timeout", 2, 60),
        ("critical", "", "remaining connection slots are reserved for superusers", 0, 30),
        ("warning", "", "lock on seat_holds held for {n} ms", 15, 10),
    ],
    "syslog": [
        ("critical", "kernel", "Out of memory: Killed process {n} (worker)", 0, 1),
        ("warning", "kernel", "TCP: possible SYN flooding on port 443, {n} dropped", 2, 4),
        ("error", "postfix[611]", "cannot deliver the cron report to {email}.", 2, 0),
    ],
}
MAIN_LOG = {"edge": "access.log", "app": "shop.log", "database": "postgresql.log"}


def address(rng: random.Random) -> str:
    name = rng.choice(["ana.reis", "t_okafor", "Mika+tickets", "jo-anne", "lw"])
    return f"{name}{rng.randint(1, 99)}@{rng.choice(['example.com', 'post.example.org', 'my-mail.example.net'])}"


def events(plan: Plan) -> list[Event]:
    rng = random.Random(f"{plan.seed} events")
    # Keyed by time, so that no two are ever tied.
    found: dict[int, Event] = {}

    def add(at: int, host: Host, log: str, level: str, program: str, template: str) -> None:
        number = rng.randint(7, 999)
        message, shown = (template.format(n=number, email=email) for email in (address(rng), "[email]"))
        found[at] = Event(at, host, log, level, program, template, message, shown)

    for host in plan.hosts:
        for log in (MAIN_LOG[host.role], "syslog"):
            for level, program, template, anytime, troubled in COMPLAINTS.get(log, []):
                times = [plan.start + rng.randrange(PERIOD) for _ in range(anytime)]
                times += [rng.randrange(spell.start, spell.end) for spell in plan.troubles[:5] for _ in range(troubled)]
                if host.stepped:
                    times += [host.stepped + side * rng.randint(5_000, 80_000) for side in (-1, 1)]
                for at in times:
                    add(at, host, log, level, program, template)
        if host.offset:
            guess = "No selectable sources, estimated error {n} ms"
            add(plan.start + rng.randrange(HOUR), host, "syslog", "warning", "chronyd[402]", guess)
    for host in plan.hosts:
        if host.stepped:
            step = f"System clock was stepped by {-host.offset / 1000:.6f} seconds"
            add(host.stepped, host, "syslog", "warning", "chronyd[402]", step)
    return [found[at] for at in sorted(found)]
