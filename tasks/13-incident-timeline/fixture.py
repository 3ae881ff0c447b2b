"""Writes each stage's inputs. The truth is worked out from the world, never from the files."""

import functools
import gc
import random
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

from evidence import Note, write_evidence
from logfiles import Logs
from world import HOUR, MINUTE, PERIOD, Event, Hit, Plan, address, events, iso, make_plan, moment, traffic

from kit import write, write_csv

Rows = list[dict[str, str]]
TICKET = """\
INC-{number}  Checkout failing during the on-sale

Severity:            1
Commander:           Priya Nair
Office time zone:    {zone}
Period under review: {start:%Y-%m-%d %H:%M} UTC to {end:%Y-%m-%d %H:%M} UTC

Customers saw error pages at checkout, on and off, for much of the period. Operations has copied
the period's logs from every host. All of what they copied is in scope.
"""


class Incident:
    """One seed's world, and what the stages so far have added to the truth."""

    def __init__(self, seed: int, edge: bool) -> None:
        self.plan = make_plan(seed, edge)
        self.at_edge, self.at_gateway = traffic(self.plan, gateway=False), traffic(self.plan, gateway=True)
        self.events = events(self.plan)
        self.truth: dict[str, Rows] = {}


incident_of = functools.cache(Incident)


def write_logs(inputs: Path, incident: Incident) -> Rows:
    plan = incident.plan
    period = {"start": moment(plan.start), "end": moment(plan.start + PERIOD)}
    write(inputs / "ticket.txt", TICKET.format(number=2000 + plan.seed * 37 % 900, zone=plan.office_zone, **period))
    write(inputs / "hosts.ini", "\n".join(f"[{h.name}]\nrole = {h.role}\ntimezone = {h.zone}\n" for h in plan.hosts))
    logs = Logs(plan)
    # Events go first, so that chronyd's line precedes anything else in the same millisecond.
    for event in incident.events:
        logs.add_event(event)
    logs.add_access(incident.at_edge)
    logs.add_work(sorted(incident.at_edge + incident.at_gateway))
    logs.add_chores()
    gateway = {"host": "gateway", "log": "access.log", "records": str(len(incident.at_gateway)), "torn": "0"}
    return [*logs.save(inputs / "logs"), gateway]


def clocks(plan: Plan) -> Rows:
    rows = []
    for host in plan.hosts:
        if host.role != "edge":
            rows.append({"host": host.name, "from": "", "offset_ms": str(host.offset)})
        if host.stepped:
            rows.append({"host": host.name, "from": iso(host.stepped), "offset_ms": "0"})
    return rows


def timeline(logged: list[Event], notes: list[Note]) -> Rows:
    alike: dict[tuple[str, str], list[list[Event]]] = defaultdict(list)
    for event in logged:
        bursts = alike[event.host.name, event.template]
        if not bursts or event.at - bursts[-1][-1].at > MINUTE:
            bursts.append([])
        bursts[-1].append(event)
    rows = [(at, source, message, "note", 1, at) for at, source, message in notes]
    for bursts in alike.values():
        rows += [(b[0].at, b[0].host.name, b[0].shown, b[0].level, len(b), b[-1].at) for b in bursts]
    return [
        {"time": iso(at), "source": source, "level": level, "message": text, "count": str(n), "last_time": iso(last)}
        for at, source, text, level, n, last in sorted(rows)
    ]


def failed(hit: Hit) -> bool:
    return hit.status >= 500 or hit.status == 429


def outages(hits: list[Hit]) -> tuple[Rows, set[int]]:
    """The rows of outages.csv, and every minute that they cover."""
    requests = Counter(hit.answered // MINUTE for hit in hits)
    failures = Counter(hit.answered // MINUTE for hit in hits if failed(hit))
    bad = {minute for minute in failures if failures[minute] * 20 >= requests[minute]}
    covered = {minute + n for minute in bad for reach in range(4) if minute + reach in bad for n in range(reach + 1)}
    starts = sorted(minute for minute in covered if minute - 1 not in covered)
    ends = sorted(minute + 1 for minute in covered if minute + 1 not in covered)
    rows = [
        {
            "start": iso(start * MINUTE),
            "end": iso(end * MINUTE),
            "requests": str(sum(requests[minute] for minute in range(start, end))),
            "failed": str(sum(failures[minute] for minute in range(start, end))),
        }
        for start, end in zip(starts, ends, strict=True)
    ]
    return rows, covered


def write_billing(folder: Path, plan: Plan, hits: list[Hit], minutes: set[int]) -> Rows:
    """Returns the claims, under the customers' real account ids."""
    rng = random.Random(f"{plan.seed} billing")
    terms: dict[str, tuple[int, int | None]] = {
        "basic": (rng.randint(150, 300), 700),
        "plus": (rng.randint(400, 600), 1800),
        "trade": (rng.randint(700, 1200), None),
        "staff": (0, 0),
    }
    rates = []
    for name, (cents, cap) in terms.items():
        for days, change in ((-400, -50), (9, 75), (-30, 0)):
            credit = Decimal(cents + change if cents else 0) / 100
            since = moment(plan.start + days * 24 * HOUR).date()
            rates.append([name, since, f"{credit:.2f}", "" if cap is None else f"{cap / 100:.2f}"])
    write_csv(folder / "plans.csv", ["plan", "in_force_from", "credit_per_cart", "cap"], rates)

    plans = {account: rng.choices(list(terms), [10, 5, 3, 1])[0] for account in plan.accounts}
    merged_into: dict[str, str] = {}
    customer = {account: account for account in plan.accounts}
    movers = rng.sample(plan.accounts, 120)
    for oldest, older, survivor in zip(movers[::3], movers[1::3], movers[2::3], strict=True):
        merged_into |= {oldest: rng.choice([older, survivor]), older: survivor}
        customer |= {oldest: survivor, older: survivor}
    register = [(account, address(rng), plans[account], merged_into.get(account, "")) for account in sorted(plans)]
    write_csv(folder / "accounts.csv", ["account", "contact", "plan", "merged_into"], register)

    bought = {hit.cart for hit in hits if hit.status == 201}
    hurt = {hit.cart: hit.account for hit in hits if hit.cart and failed(hit) and hit.answered // MINUTE in minutes}
    lost = Counter(customer[account] for cart, account in hurt.items() if cart not in bought and account != "-")
    rows = []
    for account, carts in lost.items():
        cents, cap = terms[plans[account]]
        if owed := cents * carts if cap is None else min(cents * carts, cap):
            amount = f"{owed / 100:.2f}"
            rows.append({"customer": account, "plan": plans[account], "lost_carts": str(carts), "credit": amount})
    return rows


def generate(out: Path, seed: int, stage: int, edge: bool) -> dict[str, Rows]:
    # The collector would spend seconds rescanning a million records.
    gc.disable()
    incident, inputs = incident_of(seed, edge), out / "inputs"
    plan, truth = incident.plan, incident.truth
    if stage == 1:
        truth["sources"] = write_logs(inputs, incident)
    elif stage == 2:
        truth["clocks"] = clocks(plan)
    elif stage == 3:
        truth["timeline"] = timeline(incident.events, write_evidence(inputs / "evidence", plan))
    elif stage == 5:
        hits = [h for h in incident.at_edge + incident.at_gateway if h.path != "/healthz" and h.account != "probe"]
        truth["outages"], minutes = outages(hits)
        truth["claims"] = write_billing(inputs / "billing", plan, hits, minutes)
    return truth
