"""Each concern gets a freshly migrated database and a server of its own. Merging carries on from the mail import."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlencode

from world import AS_OF, stamp

from kit import Case, check, edge_check, equal, expect, same_items, same_json, scenario

type Json = dict[str, Any]

FIELDS = ["id", "subject", "requester", "assignee", "status", "priority", "created_at", "version"]
AT = "2025-06-02T08:00:00Z"
CUSTOMER = "ada.quill@example.org"


def same_ticket(got: Json, expected: Json, what: str, merging: bool = False) -> None:
    what = f"{what}, ticket {expected['id']}"
    for name in [*FIELDS, "merged_into"] if merging else FIELDS:
        same_json(got.get(name, "(no such key)"), expected[name], f"{what}: {name}")

    def essence(comment: Json) -> list[object]:
        # Blank lines and the kind of line end are left to the solution.
        lines = [line.strip() for line in comment["body"].splitlines() if line.strip()]
        return [comment["created_at"], comment["author"], comment["internal"], "\n".join(lines)]

    same_json([*map(essence, got["comments"])], [*map(essence, expected["comments"])], f"{what}: comments")


class Desk:
    def __init__(self, case: Case, port: int) -> None:
        self.case, self.truth = case, case.truth
        self.db, self.url = f"desks/{port}/desk.db", f"http://127.0.0.1:{port}"
        self.port = port
        case.run(f"python -m helpdesk migrate --db {self.db} inputs/legacy")
        self.start()

    def start(self) -> None:
        self.server = self.case.start(f"python -m helpdesk serve --db {self.db} --port {self.port}", self.port)

    def call(self, method: str, path: str, body: object = None, status: int = 200) -> Json:
        response = self.server.request(method, path, body)
        equal(response.status, status, f"{method} {path} {body or ''}: HTTP status")
        answer: Json = response.json()
        return answer

    def refuses(self, method: str, path: str, body: object, status: int, code: str) -> None:
        equal(self.call(method, path, body, status).get("error"), code, f"{method} {path} {body or ''}: error")

    def holds(self, expected: list[Json], what: str, merging: bool = False) -> None:
        tickets: list[Json] = []
        after = ""
        while len(tickets) <= 2 * len(expected):
            page = self.call("GET", f"/tickets?limit=500&expand=comments{after}")
            tickets += page["tickets"]
            if page["next"] is None or not page["tickets"]:
                break
            after = f"&after={page['next']}"
        same_items((ticket["id"] for ticket in tickets), (ticket["id"] for ticket in expected), f"{what}: ticket ids")
        for got, wanted in zip(tickets, expected, strict=True):
            same_ticket(got, wanted, what, merging)

    def holds_no_cards(self) -> None:
        self.case.write("cards.txt", "\n".join(self.truth["cards"]))
        found = self.case.shell(f"LC_ALL=C grep -aohFf cards.txt {self.db}*; rm cards.txt").stdout.split("\n")[0]
        expect(not found, f"expected no card number in the database file, got {found}")

    def imports(self, month: str, expected: Json) -> None:
        said = self.case.run(f"python -m helpdesk import-mail --db {self.db} inputs/mail/{month}", timeout=180).stdout
        expect(said.lstrip().startswith("{"), f"import of {month}: expected a JSON object, got {said[:80]!r}")
        counts = json.loads(said)
        equal({name: counts.get(name) for name in expected}, expected, f"import of {month}: counts")

    def triages(self, sheet: str, status: int) -> None:
        done = self.case.run(f"python -m helpdesk triage --url {self.url} inputs/triage/{sheet}", status=None)
        same_json(done.stdout.splitlines(), self.truth[sheet.split(".")[0]], f"triage of {sheet}: lines")
        equal(done.status, status, f"triage of {sheet}: exit status")


@scenario
def workspace() -> Case:
    """Shared by the main checks, and open until the judge ends."""
    return Case()


@check
def migration_and_reading() -> None:
    desk = Desk(workspace(), 8401)
    desk.case.run(f"python -m helpdesk migrate --db {desk.db} inputs/legacy", status=2)
    tickets, staff = desk.truth["migrated"], desk.truth["staff"]
    desk.holds(tickets, "after migration")
    desk.holds_no_cards()
    same_ticket(desk.call("GET", f"/tickets/{tickets[-7]['id']}"), tickets[-7], "GET")
    listed = [{name: row.get(name) for name in staff[0]} for row in desk.call("GET", "/staff")["staff"]]
    equal(listed, staff, "GET /staff")

    owner, requester = next((t["assignee"], t["requester"]) for t in tickets if t["status"] == "open" and t["assignee"])
    theirs = [t for t in tickets if t["requester"] == requester]
    searches: list[tuple[Json, list[Json]]] = [
        ({}, tickets),
        ({"after": tickets[99]["id"], "limit": 7}, tickets),
        (
            {"status": "open,pending", "assignee": "none"},
            [t for t in tickets if t["status"] in ("open", "pending") and not t["assignee"]],
        ),
        (
            {"assignee": owner.upper(), "status": "open"},
            [t for t in tickets if (t["assignee"], t["status"]) == (owner, "open")],
        ),
        ({"requester": requester.title(), "limit": len(theirs)}, theirs),
        *(
            ({"q": text}, [t for t in tickets if text.lower() in t["subject"].lower()])
            for text in ("DÉRAIL", "0%", "_")
        ),
    ]
    for query, matches in searches:
        path = f"/tickets?{urlencode(query)}".rstrip("?")
        page = desk.call("GET", path)
        ids, limit = [t["id"] for t in matches if t["id"] > query.get("after", 0)], query.get("limit", 50)
        got = {"total": page["total"], "ids": [ticket["id"] for ticket in page["tickets"]], "next": page["next"]}
        equal(got, {"total": len(matches), "ids": ids[:limit], "next": ids[limit - 1] if ids[limit:] else None}, path)
    for bad in ("status=lost", "limit=0", "limit=501", "after=soon"):
        desk.refuses("GET", f"/tickets?{bad}", None, 422, "invalid")
    for path in ("/tickets/999999", "/nothing"):
        desk.refuses("GET", path, None, 404, "not_found")


@check
def writing() -> None:
    desk = Desk(workspace(), 8402)
    agent, leaver = (next(p["email"] for p in desk.truth["staff"] if p["active"] == active) for active in (True, False))
    number = desk.truth["migrated"][-1]["id"] + 1
    path, comments = f"/tickets/{number}", f"/tickets/{number}/comments"
    form = {
        "subject": " Bell won’t ring ",
        "requester": CUSTOMER.title(),
        "body": "Paid by 4111-1111-1111-1111.",
        "at": AT,
    }
    first = {"author": CUSTOMER, "body": "Paid by [card ending 1111].", "internal": False, "created_at": AT}
    ticket: Json = dict(zip(FIELDS, [number, "Bell won’t ring", CUSTOMER, None, "new", "normal", AT, 1], strict=True))
    ticket["comments"] = [first]

    def comment(author: str, day: int, internal: bool, status: str) -> None:
        at = f"2025-06-{day:02}T10:00:00Z"
        words = "Parcel 40128888888818812345, card "
        body = {"author": author.upper(), "body": f"{words}5555 5555 5555 4444", "at": at, "internal": internal}
        ticket["comments"].append(
            {"author": author, "body": f"{words}[card ending 4444]", "internal": internal, "created_at": at}
        )
        ticket["comments"].sort(key=lambda entry: entry["created_at"])
        ticket.update(status=status, version=ticket["version"] + 1)
        same_ticket(desk.call("POST", comments, body, 201), ticket, f"after the comment {body}")

    def patch(**changes: object) -> None:
        answer = desk.call("PATCH", path, {"version": ticket["version"], **changes})
        ticket.update(changes, version=ticket["version"] + 1)
        same_ticket(answer, ticket, f"after PATCH {changes}")

    def refused_patch(status: int, code: str, /, **changes: object) -> None:
        desk.refuses("PATCH", path, {"version": ticket["version"], "priority": "low", **changes}, status, code)

    faults: list[Json] = [
        {"subject": "  "},
        {"requester": "ada"},
        {"body": 7},
        {"at": "yesterday"},
        {"priority": "asap"},
    ]
    for fault in faults:
        desk.refuses("POST", "/tickets", form | fault, 422, "invalid")
    for junk in (b"{not json", b"[1]"):
        desk.refuses("POST", "/tickets", junk, 400, "bad_json")
    same_ticket(desk.call("POST", "/tickets", form, 201), ticket, "after POST /tickets")
    note = {"author": CUSTOMER, "body": "Hello?", "at": AT}
    desk.refuses("POST", "/tickets/999999/comments", note, 404, "not_found")
    desk.refuses("POST", comments, note | {"internal": True}, 422, "invalid")
    desk.refuses("PATCH", path, {"priority": "low"}, 422, "invalid")
    comment(agent, 9, True, "new")
    comment(CUSTOMER, 8, False, "new")
    comment(agent, 10, False, "open")
    refused_patch(409, "needs_assignee", status="resolved")
    refused_patch(409, "bad_transition", status="closed")
    refused_patch(409, "stale_version", version=1)
    refused_patch(422, "invalid", assignee=leaver)
    refused_patch(422, "invalid", status="lost")
    patch(status="pending")
    comment(agent, 11, False, "pending")
    comment(CUSTOMER, 12, False, "open")
    patch(status="resolved", assignee=agent, priority="high")
    comment(CUSTOMER, 13, False, "open")
    refused_patch(409, "needs_assignee", status="resolved", assignee=None)
    patch(status="open", assignee=None)

    with ThreadPoolExecutor(4) as pool:
        race = {"version": ticket["version"], "priority": "urgent"}
        statuses = pool.map(lambda _: desk.server.request("PATCH", path, race).status, range(4))
        same_items(statuses, [200, 409, 409, 409], "statuses of four simultaneous PATCHes of one version")
        ticket.update(priority="urgent", version=ticket["version"] + 1)
        ids = pool.map(lambda _: desk.call("POST", "/tickets", form, 201)["id"], range(12))
        same_items(ids, range(number + 1, number + 13), "ids of tickets created at once")
    patch(status="resolved", assignee=agent)
    patch(status="closed")
    desk.refuses("POST", comments, note, 409, "closed")
    refused_patch(409, "closed")
    desk.server.stop()
    desk.port = 8412
    desk.start()
    same_ticket(desk.call("GET", path), ticket, "after a kill and a restart")


@check
def triage_and_overdue() -> None:
    desk = Desk(workspace(), 8403)
    desk.triages("monday.csv", status=1)
    desk.triages("thursday.tsv", status=0)
    desk.holds(desk.truth["triaged"], "after triage")
    overdue = f"python -m helpdesk overdue --url {desk.url} --as-of {stamp(AS_OF)}"
    rows = list(csv.reader(desk.case.run(overdue).stdout.splitlines()))
    equal(rows[:1], [["id", "priority", "assignee", "minutes_over"]], "overdue: header")
    same_json([",".join(row) for row in rows[1:]], [",".join(row) for row in desk.truth["overdue"]], "overdue: rows")
    desk.server.stop()
    desk.case.run(overdue, status=3)
    desk.case.run(f"python -m helpdesk triage --url {desk.url} inputs/triage/monday.csv", status=3)


@scenario
def after_june() -> Desk:
    desk = Desk(workspace(), 8404)
    desk.imports("june", desk.truth["june"])
    return desk


@check
def mail_import() -> None:
    desk = after_june()
    counts = desk.truth["june"]
    seen = counts["created"] + counts["appended"] + counts["duplicate"]
    desk.holds(desk.truth["after_june"], "after June's mail")
    desk.holds_no_cards()
    desk.imports("june", counts | {"created": 0, "appended": 0, "duplicate": seen})
    equal(desk.call("GET", "/tickets?limit=1")["total"], len(desk.truth["after_june"]), "tickets after a second import")


@check
def merging_and_later_mail() -> None:
    desk = after_june()
    number = desk.truth["after_june"][-1]["id"]
    for into in (number, 999999, None):
        desk.refuses("POST", f"/tickets/{number}/merge", {"into": into}, 422, "invalid")
    desk.refuses("POST", "/tickets/999999/merge", {"into": number}, 404, "not_found")
    desk.triages("duplicates.csv", status=1)
    desk.imports("july", desk.truth["july"])
    desk.holds(desk.truth["after_july"], "after merging and July's mail", merging=True)
    form = {"subject": "Bell", "requester": CUSTOMER, "body": "Silent.", "at": AT}
    survivor, duplicate = (desk.call("POST", "/tickets", form, 201)["id"] for _ in range(2))
    answer = desk.call("POST", f"/tickets/{duplicate}/merge", {"into": survivor})
    equal((answer["id"], len(answer["comments"])), (survivor, 2), "the answer to a merge: id and number of comments")


@edge_check
def damaged_mail() -> None:
    with Case(edge=True) as case:
        desk = Desk(case, 8405)
        desk.imports("june", desk.truth["june"])
        desk.holds(desk.truth["after_june"], "after damaged mail")
