"""Reports first-response and resolution times against the service level policy."""

import argparse
import bisect
import csv
import gzip
import json
import math
import re
import sys
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

COLUMNS = ["ticket", "plan", "priority", "response_minutes", "response", "resolution_minutes", "resolution"]
WEEK = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
OLD_KINDS = {"NEW": "created", "PRIO": "priority", "STATUS": "status", "REPLY": "reply"}
OLD_VALUES = {
    "P1": "urgent",
    "P2": "high",
    "P3": "normal",
    "P4": "low",
    "OPEN": "open",
    "WAIT_CUST": "pending",
    "WAIT_3RD": "hold",
    "RESOLVED": "solved",
    "CLOSED": "closed",
    "JUNK": "spam",
    "DUP": "merged",
}
STOPPED = ("solved", "closed")


class Event(NamedTuple):
    at: int
    ticket: int
    kind: str
    value: str
    actor: str
    account: str


@dataclass(slots=True)
class Ticket:
    """All that is kept of a ticket's events, which may come in any order."""

    account: str = ""
    created: int = 0
    replied: int = sys.maxsize
    priorities: list[tuple[int, str]] = field(default_factory=list)
    statuses: list[tuple[int, str]] = field(default_factory=list)


class Desk:
    def __init__(self, table: dict[str, Any], first: date, last: date) -> None:
        self.zone = ZoneInfo(table["zone"])
        self.starts: list[int] = []
        self.totals = [0]
        for day in map(date.fromordinal, range(first.toordinal() - 2, last.toordinal() + 2)):
            usual = [] if day in table["holidays"] else table["hours"].get(WEEK[day.weekday()], [])
            for span in sorted(table.get("special", {}).get(str(day), usual)):
                opens, shuts = map(time.fromisoformat, span.split("-"))
                start = datetime.combine(day, opens, self.zone)
                end = datetime.combine(day + timedelta(days=shuts < opens), shuts, self.zone)
                self.starts.append(int(start.timestamp()))
                self.totals.append(self.totals[-1] + int(end.timestamp() - start.timestamp()))

    def reading(self, moment: int) -> int:
        """Seconds of opening hours before that moment."""
        n = bisect.bisect_right(self.starts, moment)
        return min(self.totals[n - 1] + moment - self.starts[n - 1], self.totals[n]) if n else 0


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_records(folder: Path) -> Iterator[dict[str, Any]]:
    for path in sorted(folder.glob("*.jsonl*")):
        with gzip.open(path, "rt", encoding="utf-8") if path.suffix == ".gz" else path.open(encoding="utf-8") as file:
            for line in file:
                try:
                    yield json.loads(line)
                except ValueError:
                    continue  # Half a line; the event comes again.


def event_of(record: dict[str, Any]) -> Event:
    if "ts" in record:
        kind, value = OLD_KINDS.get(record["ev"], ""), OLD_VALUES.get(record.get("val", ""), "")
        return Event(record["ts"] // 1000, int(record["tkt"][3:]), kind, value, record["by"], record.get("acct", ""))
    data = record["data"]
    if record["type"] == "ticket.created":
        kind, value = "created", data["priority"]
    elif record["type"] == "comment.added":
        kind, value = "reply" if data["public"] else "", ""
    else:
        kind, value = data["field"], data["value"]
    at = int(datetime.fromisoformat(record["occurred_at"]).timestamp())
    return Event(
        at, record["ticket"]["id"], kind, sys.intern(value), str(record["actor"]["id"]), data.get("account", "")
    )


def read_tickets(folder: Path, agents: set[str], now: int) -> dict[int, Ticket]:
    tickets: dict[int, Ticket] = defaultdict(Ticket)
    for event in map(event_of, read_records(folder)):
        if event.at > now:
            continue
        ticket = tickets[event.ticket]
        if event.kind == "created":
            ticket.account, ticket.created = event.account.upper(), event.at
        if event.kind in ("created", "priority"):
            ticket.priorities.append((event.at, event.value))
        elif event.kind == "status":
            ticket.statuses.append((event.at, event.value))
        elif event.kind == "reply" and event.actor in agents:
            ticket.replied = min(ticket.replied, event.at)
    return {number: tickets[number] for number in sorted(tickets) if tickets[number].created}


def read_callbacks(path: Path, zone: ZoneInfo, extensions: set[str]) -> Iterator[tuple[int, int]]:
    """The ticket and start of each call that counts as a response."""
    for call in read_csv(path):
        reference = re.search(r"\d+", call["Reference"])
        a_minute = any(map(int, call["Talk time"].split(":")[:-1]))
        reached = call["Direction"] == "OUT" and call["Outcome"] == "ANSWERED"
        if reference and a_minute and reached and call["Ext"] in extensions:
            heading, started = next(iter(call.items()))
            shape = "%m/%d/%Y %I:%M:%S %p" if "MM/DD" in heading else "%d/%m/%Y %H:%M:%S"
            yield int(reference[0]), int(datetime.strptime(started, shape).replace(tzinfo=zone).timestamp())


def measure(spans: list[tuple[int, int]], stopped: bool, target: str, desk: Desk | None) -> tuple[int, str]:
    seconds = sum(desk.reading(end) - desk.reading(start) if desk else end - start for start, end in spans)
    allowed = sum(int(part[:-1]) * {"d": 8 * 3600, "h": 3600, "m": 60}[part[-1]] for part in target.split())
    return seconds // 60, "breached" if seconds > allowed else "met" if stopped else "running"


def clocks(ticket: Ticket, targets: dict[str, dict[str, str]], desk: Desk, now: int) -> list[str | int]:
    statuses = sorted([(ticket.created, "new"), *ticket.statuses])
    replied = min([ticket.replied, *(at for at, status in statuses if status == "solved")])
    until = min(replied, now)
    target = targets[max(change for change in ticket.priorities if change[0] <= until)[1]]
    hours = {"business": desk, "24x7": None}
    response = measure([(ticket.created, until)], replied <= now, target["first_response"], hours[target["clock"]])

    priority = max(ticket.priorities)[1]
    spans = [
        (start, end)
        for (start, status), (end, _) in zip(statuses, [*statuses[1:], (now, "")], strict=True)
        if status not in ("pending", *STOPPED)
    ]
    target = targets[priority]
    return [
        priority,
        *response,
        *measure(spans, statuses[-1][1] in STOPPED, target["resolution"], hours[target["clock"]]),
    ]


def utc_day(moment: int) -> date:
    return datetime.fromtimestamp(moment, UTC).date()


def report(inputs: Path, now: int) -> Iterator[dict[str, Any]]:
    agents = [row for row in read_csv(inputs / "staff.csv") if row["role"].lower() in ("agent", "team lead")]
    tickets = read_tickets(inputs / "helpdesk", {row["helpdesk_id"] for row in agents}, now)
    first = utc_day(min((ticket.created for ticket in tickets.values()), default=now))
    tables = tomllib.loads((inputs / "desks.toml").read_text("utf-8"))
    desks = {name: Desk(table, first, utc_day(now)) for name, table in tables.items()}
    for path in inputs.glob("phones/*.csv"):
        for number, at in read_callbacks(path, desks[path.stem].zone, {row["extension"] for row in agents}):
            if number in tickets:
                tickets[number].replied = min(tickets[number].replied, at)

    targets: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
    for row in read_csv(inputs / "targets.csv"):
        targets[row["plan"]][row["priority"]] = row
    contracts = defaultdict(list)
    for row in sorted(read_csv(inputs / "contracts.csv"), key=lambda row: row["first_day"]):
        contracts[row["account"].upper()].append(row)

    for number, ticket in tickets.items():
        day = str(utc_day(ticket.created))
        in_force = [row for row in contracts[ticket.account] if row["first_day"] <= day <= (row["last_day"] or day)]
        if in_force and max(ticket.statuses, default=(0, "new"))[1] not in ("spam", "merged"):
            plan, desk = in_force[-1]["plan"].lower(), desks[in_force[-1]["desk"]]
            yield dict(zip(COLUMNS, [number, plan, *clocks(ticket, targets[plan], desk, now)], strict=True))


def figures(rows: list[dict[str, Any]], clock: str) -> dict[str, int | None]:
    minutes = sorted(row[f"{clock}_minutes"] for row in rows if row[clock] != "running")
    return {
        **{state: sum(row[clock] == state for row in rows) for state in ("met", "breached", "running")},
        **{f"p{p}": minutes[math.ceil(len(minutes) * p / 100) - 1] if minutes else None for p in (50, 90)},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--as-of", type=datetime.fromisoformat, required=True)
    options = parser.parse_args()

    options.output.mkdir(parents=True, exist_ok=True)
    by_plan = defaultdict(list)
    with (options.output / "tickets.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        for row in report(options.inputs, int(options.as_of.timestamp())):
            writer.writerow(row)
            by_plan[row["plan"]].append(row)
    summary = {
        plan: {"tickets": len(rows), "response": figures(rows, "response"), "resolution": figures(rows, "resolution")}
        for plan, rows in sorted(by_plan.items())
    }
    (options.output / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")


if __name__ == "__main__":
    main()
