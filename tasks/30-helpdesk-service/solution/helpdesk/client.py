"""The support leads' commands, which know the desk only through its API."""

import csv
import json
import re
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from helpdesk.store import Json, Refusal

# The terms that the service catalogue set.
TARGET_MINUTES = {"urgent": 45, "high": 210, "normal": 570, "low": 1980}
OPENS, CLOSES = timedelta(hours=7, minutes=30), timedelta(hours=18)

SHORTHAND = {
    "p1": "urgent",
    "p2": "high",
    "p3": "normal",
    "p4": "low",
    "waiting": "pending",
    "done": "resolved",
    "reopen": "open",
}


def call(url: str, method: str = "GET", body: Json | None = None) -> Json:
    data = None if body is None else json.dumps(body).encode()
    try:
        with urlopen(Request(url, data, {"Content-Type": "application/json"}, method=method)) as response:
            return dict(json.load(response))
    except HTTPError as error:
        raise Refusal(error.code, json.load(error)["error"]) from None


def rows(sheet: Path) -> Iterator[dict[str, str]]:
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        above: dict[str, str] = {}
        for raw in csv.DictReader(file, delimiter="\t" if sheet.suffix == ".tsv" else ";", restval=""):
            row = {name.strip().lower(): cell.strip().lower() for name, cell in raw.items()}
            above = {name: above.get(name, "") if cell == "^" else cell for name, cell in row.items()}
            yield above


def apply(url: str, row: dict[str, str], owners: dict[str, str | None]) -> str:
    ticket = call(url)
    if row.get("same as"):
        into = int(row["same as"].lstrip("#"))
        if ticket["merged_into"] == into:
            return "unchanged"
        call(f"{url}/merge", "POST", {"into": into})
        return "ok"
    changes: Json = {name: SHORTHAND.get(row[name], row[name]) for name in ("priority", "status") if row.get(name)}
    if row.get("owner"):
        if row["owner"] not in owners:
            return "refused unknown_owner"
        changes["assignee"] = owners[row["owner"]]
    if ticket | changes == ticket:
        return "unchanged"
    call(url, "PATCH", {"version": ticket["version"], **changes})
    return "ok"


def triage(url: str, sheet: Path) -> int:
    owners: dict[str, str | None] = {"-": None}
    for person in call(f"{url}/staff")["staff"]:
        owners[person["name"].lower()] = owners[person["email"].split("@")[0]] = person["email"]
    refused = False
    for row in rows(sheet):
        for number in re.findall(r"\d+", row["ticket"]):
            try:
                result = apply(f"{url}/tickets/{number}", row, owners)
            except Refusal as refusal:
                result = f"refused {refusal.code}"
            refused |= result.startswith("refused")
            print(number, result)
    return int(refused)


def running_minutes(start: datetime, end: datetime) -> int:
    total, day = timedelta(), start.replace(hour=0, minute=0, second=0)
    while day < end:
        if day.weekday() < 5:
            total += max(timedelta(), min(end, day + CLOSES) - max(start, day + OPENS))
        day += timedelta(days=1)
    return total // timedelta(minutes=1)


def overdue(url: str, as_of: datetime) -> None:
    staff = {person["email"] for person in call(f"{url}/staff")["staff"]}
    late, after = [], 0
    while after is not None:
        page = call(f"{url}/tickets?status=new,open,pending&expand=comments&limit=500&after={after}")
        after = page["next"]
        for ticket in page["tickets"]:
            if not any(comment["author"] in staff and not comment["internal"] for comment in ticket["comments"]):
                waited = running_minutes(datetime.fromisoformat(ticket["created_at"]), as_of)
                if (over := waited - TARGET_MINUTES[ticket["priority"]]) > 0:
                    late.append((ticket["id"], ticket["priority"], ticket["assignee"], over))
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["id", "priority", "assignee", "minutes_over"])
    writer.writerows(sorted(late, key=lambda row: (-row[3], row[0])))
