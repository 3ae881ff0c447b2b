"""The applications, parcels, contractors and reviews as they really are."""

import functools
import random
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta

FIRST_DAY, MARCH, LAST_DAY = date(2024, 11, 18), date(2025, 3, 3), date(2025, 3, 28)
LOG_ENDS = date(2025, 4, 11)
HOLIDAYS = "2024-11-28 2024-11-29 2024-12-24 2024-12-25 2025-01-01 2025-01-20 2025-02-17 2025-03-31"
DAYS = [FIRST_DAY + timedelta(offset) for offset in range(400)]
WORKDAYS = [day for day in DAYS if day.weekday() < 5 and str(day) not in HOLIDAYS]
# The most that a job of each type is worth, in dollars.
TYPES = {"building": 160_000, "electrical": 12_000, "plumbing": 11_000, "solar": 38_000, "demolition": 30_000}
DOCUMENTS = ["SITE_PLAN", "DRAWINGS", "ONE_LINE", "ASBESTOS", "ELEVATION", "HISTORIC", "AFFIDAVIT"]
CLASSES = {
    "B-1": ["building", "demolition"],
    "KB-2": ["building", "electrical", "plumbing", "solar", "demolition"],
    "C-11": ["electrical", "solar"],
    "C-37": ["plumbing"],
    "C-21": [],
}
OVERLAYS = {
    "AE": "special flood hazard area",
    "AO": "special flood hazard area",
    "X5": "moderate flood risk, advisory only",
    "HD": "designated historic district",
    "HS": "historic survey area, not designated",
    "AP": "airport noise contour",
}
GIVEN = ["José", "Renée", "DeShawn", "Mary Ann", "Tuan", "Ida", "Björn", "Priscilla", "Amir", "Lou", "Guadalupe"]
FAMILY = ["Peña", "O’Rourke", "McAllister", "Yazzie", "de la Cruz", "Brandt", "Nguyen", "Featherstone-Ruiz", "Okoye"]
STREETS = ["Ocotillo Ln", "N Cañada Dr", "Quail Run", "E 14th St, Unit B", "W Old Stagecoach Crossing Parkway"]


@dataclass
class Parcel:
    apn: str
    overlays: list[str]
    successor: "Parcel | None" = None
    known: bool = True

    @property
    def current(self) -> "Parcel":
        return self.successor.current if self.successor else self


@dataclass
class Contractor:
    number: int
    classes: list[str]
    history: list[tuple[date, str]]
    expires: date
    barred: tuple[date, date]
    """The first and last days of the period on which it is not in good standing."""
    known: bool


@dataclass
class Submission:
    ref: str
    channel: str
    received: datetime
    kind: str
    parcel: Parcel
    name: tuple[str, str]
    address: str
    phone: str
    cents: int
    confidential: bool
    contractor: Contractor | None
    documents: list[str]
    revision: int = 1
    flaw: str = ""
    """A reason to reject it, or `skipped` for a draft, a voided line or a filing that isn't ours."""


@dataclass
class Step:
    """A true entry in the audit log, and where it leaves the application."""

    day: date
    entry: str
    status: str
    waiting_on: str = ""


@dataclass
class Application:
    first: Submission
    latest: Submission
    steps: list[Step]
    payments: list[tuple[date, int]] = field(default_factory=list)

    @property
    def filed(self) -> date:
        return next(day for day in WORKDAYS if self.first.received < datetime.combine(day, time(16)))

    def fees(self, capped: bool = True) -> tuple[int, int]:
        """In cents, charging each started thousand at its own band's rate."""
        amended, kind = self.filed >= date(2025, 2, 3), self.latest.kind
        fee, bands = {
            "building": (5200 if amended else 4500, {2: 1550 if amended else 1400, 25: 1010, 100: 565}),
            "electrical": (4400 if amended else 4000, {1: 725}),
            "plumbing": (3800, {1: 700 if amended else 650}),
            "solar": (12000, {5: 890 if amended else 810}),
            "demolition": (8550, {10: 330}),
        }[kind]
        rate = 0
        for thousand, _ in enumerate(range(0, self.latest.cents, 100_000)):
            rate = bands.get(thousand, rate)
            fee += rate
        if capped and kind == "solar" and self.filed >= date(2025, 2, 18):
            fee = min(fee, 22500)
        reviewed = kind in ("building", "solar") or (kind == "demolition" and amended)
        return fee, (fee * 65 + 50) // 100 * reviewed


@dataclass
class World:
    parcels: list[Parcel]
    contractors: list[Contractor]
    submissions: list[Submission] = field(default_factory=list)
    applications: list[Application] = field(default_factory=list)


def survey(rng: random.Random, count: int) -> list[Parcel]:
    parcels: list[Parcel] = []
    for index, serial in enumerate(rng.sample(range(18_000), count)):
        apn = f"{[98, 214, 301][serial % 3]:03}{serial // 600 + 1:02}{serial % 600 // 3 + 1:03}"
        parcel = Parcel(apn, rng.sample(list(OVERLAYS), rng.randint(0, 3)), known=index % 20 != 9)
        if index % 10 in (3, 4):
            parcel.successor = parcels[-1]
        parcels.append(parcel)
    return parcels


def license_contractors(rng: random.Random) -> list[Contractor]:
    contractors = []
    for index, number in enumerate(rng.sample(range(20_000, 340_000), 60)):
        issued, far = date(2019, 1, 7) + timedelta(rng.randrange(900)), date(2026, 6, 30)
        turn, back = rng.choice(WORKDAYS[15:45]), rng.choice(WORKDAYS[55:75])
        history, expires, barred = {
            0: ([(issued, "issued"), (turn, "suspended"), (back, "reinstated")], far, (turn, back - timedelta(1))),
            1: ([(issued, "issued")], turn, (turn + timedelta(1), far)),
            2: ([(issued, "issued"), (back, "revoked")], far, (back, far)),
            3: ([(turn, "issued")], far, (issued, turn - timedelta(1))),
        }.get(index % 12, ([(issued, "issued")], far, (far, far)))
        classes = rng.sample(list(CLASSES), rng.randint(1, 3))
        contractors.append(Contractor(number, classes, history, expires, barred, known=index % 15 != 14))
    return contractors


def review(rng: random.Random, application: Application) -> None:
    position = WORKDAYS.index(application.filed)
    pending: list[str] = []

    def step(entry: str, status: str = "", most_days: int = 4) -> None:
        nonlocal position
        position += rng.randint(0, most_days)
        status = status or ("in_review" if pending else "ready")
        waiting_on = {"in_review": ";".join(sorted(pending)), "on_hold": "applicant"}.get(status, "")
        application.steps.append(Step(WORKDAYS[position], entry, status, waiting_on))

    if rng.random() < 0.04:
        return
    for departments in (rng.sample(["zoning", "structural", "utilities"], rng.randint(1, 3)), ["fire"]):
        pending += departments
        step("ROUTE " + ",".join(departments))
        while pending:
            luck, department = rng.random(), rng.choice(pending)
            if luck < 0.03:
                return
            if luck < 0.07:
                step(*rng.choice([("DENY", "denied"), ("WITHDRAW", "withdrawn")]))
                return
            if luck < 0.3:
                step(f"CORRECTIONS {department}", "on_hold")
                if others := [other for other in pending if other != department]:
                    verdict = rng.choice(["APPROVE", "CORRECTIONS"])
                    step(f"{verdict} {others[0]}", "on_hold")
                    if verdict == "APPROVE":
                        pending.remove(others[0])
                step("RESPONSE", most_days=12)
            else:
                pending.remove(department)
                step(f"APPROVE {department}")
        if rng.random() < 0.8:
            break
    permit_fee, review_fee = application.fees(capped=False)
    position += rng.randint(0, 6)
    application.payments += [(application.filed, review_fee), (WORKDAYS[position], permit_fee)]
    if rng.random() < 0.15:
        application.payments.append((WORKDAYS[position + 2], -rng.choice([permit_fee, 2000])))
    elif rng.random() < 0.9:
        step("ISSUE", "issued")


def submit(rng: random.Random, world: World, index: int, channel: str, received: datetime) -> Submission:
    kind = rng.choice([*TYPES, "building", "solar"])
    cents = rng.randint(6, TYPES[kind] // 100) * 10_000 + rng.choice([0, 0, rng.randrange(10_000)])
    qualified = [one for one in world.contractors if any(kind in CLASSES[name] for name in one.classes)]
    return Submission(
        ref={"portal": "W-{:05}", "counter": "C-{:04}", "state": "AZ25-{:06}"}[channel].format(1000 + index),
        channel=channel,
        received=received,
        kind=kind,
        parcel=rng.choice(world.parcels),
        name=(rng.choice(GIVEN), rng.choice(FAMILY)),
        address=f"{rng.randint(10, 9900)} {rng.choice(STREETS)}",
        phone=f"{rng.choice([480, 520, 928])}-555-01{rng.randrange(100):02}" if index % 13 else "",
        cents=cents,
        confidential=index % 11 == 0,
        contractor=rng.choice([None, rng.choice(world.contractors), *rng.sample(qualified, 3)]),
        documents=[name for name in DOCUMENTS if rng.random() < (0.85 if name in DOCUMENTS[:2] else 0.55)],
    )


def arrivals(rng: random.Random, count: int) -> list[tuple[datetime, str]]:
    """Each in a minute of its own, since the counter's clock shows no seconds."""
    # Evenings that cross into a new year, a new fee schedule and the solar cap.
    found = {datetime(*day, 17, 30): "portal" for day in [(2024, 12, 31), (2025, 1, 31), (2025, 2, 14)]}
    while len(found) < count:
        channel = rng.choice(["portal", "portal", "portal", "counter", "counter", "state"])
        days = WORKDAYS if channel == "counter" else DAYS
        day = rng.choice([day for day in days if (MARCH if channel == "state" else FIRST_DAY) <= day <= LAST_DAY])
        hour = rng.randint(8, 16) if channel == "counter" else rng.randint(5, 22)
        found.setdefault(datetime.combine(day, time(hour, rng.randrange(60))), channel)
    return sorted(found.items())


@functools.cache
def build(seed: int, edge: bool) -> World:
    rng = random.Random(seed)
    world = World(survey(rng, 400), license_contractors(rng))
    turns = dict.fromkeys(["portal", "counter", "state"], 0)
    for index, (received, channel) in enumerate(arrivals(rng, 160 if edge else 640)):
        first = latest = submit(rng, world, index, channel, received)
        world.submissions.append(first)
        turns[channel] += 1
        turn = turns[channel]
        if turn % 14 == 5 and received.hour != 17:
            first.flaw = "skipped"
        elif turn % 6 == 0 and received.date() >= MARCH:
            flaws = ["bad_type", "bad_parcel", "bad_valuation"] + ["unreadable"] * (channel == "portal")
            first.flaw = flaws[turn // 6 % len(flaws)]
        if first.flaw:
            continue
        if channel != "counter" and turn % 5 == 1:
            sent = max(received, datetime.combine(MARCH, time(9)))
            for revision in range(2, 3 + turn % 2):
                sent += timedelta(days=1, minutes=rng.randrange(900))
                again = submit(rng, world, index, channel, sent)
                again = replace(again, revision=revision, name=first.name, address=first.address, parcel=first.parcel)
                world.submissions.append(again)
                if revision == 3 and turn % 3 == 2:
                    again.flaw = "bad_valuation"
                else:
                    latest = again
        world.applications.append(Application(first, latest, []))
        review(rng, world.applications[-1])
    return world
