"""Triage sheets. Each row is made for a known outcome, which is applied to the desk as the row is written."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta

from world import AS_OF, FIRST_REPLY_MINUTES, PRIORITIES, Desk, Ticket, World

from kit import csv_text

type Row = dict[str, str]


@dataclass(frozen=True)
class Sheet:
    data: bytes
    results: list[str]


def render(rows: list[Row], header: list[str], delimiter: str) -> bytes:
    cells = [[row.get(name.strip().lower(), "") for name in header] for row in rows]
    spreadsheet = delimiter == ";"
    text = csv_text(header, cells, delimiter=delimiter, lineterminator="\r\n" if spreadsheet else "\n")
    return text.encode("utf-8-sig" if spreadsheet else "utf-8")


def triage(world: World, desk: Desk, header: list[str], delimiter: str, refusals: bool) -> Sheet:
    rng = world.rng
    untouched = [ticket for ticket in desk.values() if ticket.version == 1]
    rng.shuffle(untouched)
    rows: list[Row] = []
    results: list[str] = []

    def take(status: str, assigned: bool) -> Ticket:
        ticket = next(t for t in untouched if t.status == status and bool(t.assignee) == assigned)
        untouched.remove(ticket)
        return ticket

    def add(tickets: list[Ticket], result: str, **cells: str) -> None:
        numbers = rng.choice([", ", " "]).join(f"{rng.choice(['#', ''])}{ticket.id}" for ticket in tickets)
        rows.append(
            {"ticket": numbers, "remarks": rng.choice(["", "", "rang twice; cross", "see 2024 recall"]), **cells}
        )
        for ticket in tickets:
            results.append(f"{ticket.id} {result}")
            ticket.version += result == "ok"

    for turn in range(4):
        owner, level = rng.choice(world.active), rng.randrange(4)
        name = [owner.name, owner.email.split("@")[0], f" {owner.name.upper()}", owner.name.lower()][turn]
        batch = [take("new", False) for _ in range(5)]
        for ticket in batch:
            ticket.assignee, ticket.priority = owner, PRIORITIES[level]
        add(
            batch[:3],
            "ok",
            owner=name,
            priority=[f"P{4 - level}", f"p{4 - level} ", PRIORITIES[level].title()][turn % 3],
        )
        add(batch[3:4], "ok", owner="^", priority="^")
        add(batch[4:], "ok", owner="^", priority="^", status="Waiting")
        batch[4].status = "pending"
        add(batch[:1], "unchanged", owner=name)
        for before, word, after in (
            ("open", "done", "resolved"),
            ("resolved", "REOPEN", "open"),
            ("resolved", "closed", "closed"),
        ):
            ticket = take(before, True)
            ticket.status = after
            add([ticket], "ok", status=word)
        ticket = take("pending", True)
        ticket.assignee = None
        add([ticket], "ok", owner="-")
        rows.append({"remarks": "coffee"} if turn % 2 else {})
        if refusals:
            add([take("new", False)], "refused needs_assignee", status="done", priority="P1")
            add([take("open", True)], "refused bad_transition", status="closed", owner=name)
            add([take("closed", True)], "refused closed", status="reopen")
            add([take("new", False)], "refused invalid", owner=rng.choice(world.leavers).name)
            add([take("new", False)], "refused unknown_owner", owner="workshop", priority="P2")
            rows.append({"ticket": str(90000 + turn), "priority": "P1"})
            results.append(f"{90000 + turn} refused not_found")
    return Sheet(render(rows, header, delimiter), results)


def duplicates(world: World, desk: Desk) -> Sheet:
    """Only migrated tickets, whose numbers do not depend on what else a desk has been through."""
    groups: dict[str, list[Ticket]] = defaultdict(list)
    for number in world.desk:
        if desk[number].status != "closed":
            groups[desk[number].requester.email].append(desk[number])
    rows: list[Row] = []
    results: list[str] = []

    def add(duplicate: Ticket, survivor: Ticket, result: str) -> None:
        rows.append({"ticket": f"#{duplicate.id}", "same as": f"{world.rng.choice(['#', ''])}{survivor.id}"})
        results.append(f"{duplicate.id} {result}")

    several = [group for group in groups.values() if len(group) > 1][:40]
    for turn, group in enumerate(several):
        # Newest into the next older, and so on, which leaves trails.
        for duplicate, survivor in zip(group[:0:-1], group[-2::-1], strict=True):
            survivor.comments += duplicate.comments
            survivor.priority = max(survivor.priority, duplicate.priority, key=PRIORITIES.index)
            survivor.assignee = survivor.assignee or duplicate.assignee
            duplicate.comments, duplicate.status, duplicate.merged_into = [], "closed", survivor.id
            survivor.version += 1
            duplicate.version += 1
            add(duplicate, survivor, "ok")
        if turn % 8 == 1:
            add(group[1], group[0], "unchanged")
            add(group[0], group[1], "refused closed")
            add(group[0], several[turn - 1][0], "refused different_requester")
    return Sheet(render(rows, ["Ticket", "Same as", "Remarks"], ";"), results)


def overdue(world: World, desk: Desk) -> list[list[str]]:
    """Walks back through the half hours, each of which is wholly inside or outside the service's hours."""
    found = []
    for ticket in desk.values():
        answered = any(comment.author in world.staff and not comment.internal for comment in ticket.comments)
        if answered or ticket.status in ("resolved", "closed"):
            continue
        seconds, end = 0, AS_OF
        while end > ticket.created:
            last = end - timedelta(seconds=1)
            start = max(last.replace(minute=last.minute // 30 * 30, second=0), ticket.created)
            if start.weekday() < 5 and (7, 30) <= (start.hour, start.minute) < (18, 0):
                seconds += (end - start).seconds
            end = start
        if (over := seconds // 60 - FIRST_REPLY_MINUTES[ticket.priority]) > 0:
            found.append((-over, ticket.id, ticket.priority, ticket.assignee.email if ticket.assignee else ""))
    return [[str(number), priority, assignee, str(-over)] for over, number, priority, assignee in sorted(found)]
