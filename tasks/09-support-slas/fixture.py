"""Writes half a year of support, and returns the report that is due."""

import json
import time
from dataclasses import dataclass
from pathlib import Path

from logs import write_calls, write_events
from world import DAY, START, Contract, Desk, Support, Target, Ticket, day_of

from kit import write, write_csv

COLUMNS = ["ticket", "plan", "priority", "response_minutes", "response", "resolution_minutes", "resolution"]


@dataclass(frozen=True)
class Truth:
    as_of: str
    rows: list[dict[str, str]]


def at(history: list[tuple[int, str]], moment: int) -> str:
    return [value for since, value in history if since <= moment][-1]


def verdict(seconds: int, target: int, stopped: bool) -> list[str]:
    return [str(seconds // 60), "breached" if seconds > target else "met" if stopped else "running"]


def report_row(ticket: Ticket, contract: Contract, targets: dict[tuple[str, str], Target], now: int) -> dict[str, str]:
    def counted(target: Target, start: int, end: int) -> int:
        start, end = min(start, now), min(end, now)
        return end - start if target.always else contract.desk.reading(end) - contract.desk.reading(start)

    answered = ticket.answered or now + 1
    target = targets[contract.plan, at(ticket.priorities, min(answered, now))]
    response = verdict(counted(target, ticket.created, answered), target.response, answered <= now)

    priority = at(ticket.priorities, now)
    target = targets[contract.plan, priority]
    ends = [since for since, _ in ticket.phases[1:]] + [now]
    idle = sum(
        counted(target, since, end)
        for (since, status), end in zip(ticket.phases, ends, strict=True)
        if status in ("pending", "solved", "closed") and since < now
    )
    done = at(ticket.phases, now) in ("solved", "closed")
    resolution = verdict(counted(target, ticket.created, now) - idle, target.resolution, done)
    return dict(zip(COLUMNS, [str(ticket.number), contract.plan, priority, *response, *resolution], strict=True))


def spelled(seconds: int) -> str:
    days, minutes = divmod(seconds // 60, 480)
    return " ".join(f"{n}{unit}" for n, unit in zip((days, *divmod(minutes, 60)), "dhm", strict=True) if n)


def desk_table(desk: Desk) -> str:
    lines = [f"[{desk.name}]", f'zone = "{desk.zone}"', f"holidays = [{', '.join(map(str, desk.holidays))}]"]
    lines += [f"hours.{day} = {json.dumps(spans)}" for day, spans in desk.hours.items()]
    lines += [f"special.{day} = {json.dumps(spans)}" for day, spans in desk.special.items()]
    return "\n".join(lines) + "\n"


def generate(out: Path, seed: int, stage: int, edge: bool) -> Truth:
    support, inputs = Support(seed, edge), out / "inputs"
    write_events(inputs / "helpdesk", support.tickets, support.rng)
    write_calls(inputs / "phones", support, support.rng)
    write(inputs / "desks.toml", "\n".join(map(desk_table, support.desks)))
    staff = [(person.id, f"user{person.id}@example.com", person.role, person.extension) for person in support.staff]
    write_csv(inputs / "staff.csv", ["helpdesk_id", "login", "role", "extension"], staff)
    targets = [
        (*key, spelled(target.response), spelled(target.resolution), "24x7" if target.always else "business")
        for key, target in support.targets.items()
    ]
    write_csv(inputs / "targets.csv", ["plan", "priority", "first_response", "resolution", "clock"], targets)
    contracts = [
        (c.account, c.plan.title(), c.desk.name, day_of(c.first), day_of(c.last) if c.last else "")
        for signed in support.accounts.values()
        for c in signed
    ]
    support.rng.shuffle(contracts)
    write_csv(inputs / "contracts.csv", ["account", "plan", "desk", "first_day", "last_day"], contracts)

    # Seed 1 gives the date in the statement.
    now = START + (162 - (seed - 1) % 7) * DAY + (seed - 1) % 24 * 3600
    rows = [
        report_row(ticket, ticket.contract, support.targets, now)
        for ticket in support.tickets
        if ticket.contract and ticket.created <= now and at(ticket.phases, now) not in ("spam", "merged")
    ]
    write_csv(inputs / "agreed.csv", COLUMNS, [row.values() for row in rows[:-20:450] + rows[-20::4]])
    return Truth(time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(now)), rows)
