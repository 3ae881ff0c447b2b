"""The HTTP API."""

import json
import re
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from helpdesk.store import MOVES, PRIORITIES, Json, Refusal, Store, transaction


def require(condition: object) -> None:
    if not condition:
        raise Refusal(422, "invalid")


def parse(data: bytes) -> Json:
    try:
        form = json.loads(data)
    except ValueError:
        form = None
    if not isinstance(form, dict):
        raise Refusal(400, "bad_json")
    return form


def text(form: Json, name: str, pattern: str = r"(?s).+") -> str:
    value = form.get(name)
    require(isinstance(value, str) and re.fullmatch(pattern, value.strip()))
    return str(value).strip()


def address(form: Json, name: str) -> str:
    return text(form, name, r"[^@\s]+@[^@\s]+").lower()


def time(form: Json) -> str:
    at = text(form, "at", r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
    try:
        datetime.fromisoformat(at)
    except ValueError:
        require(False)
    return at


def listing(store: Store, query: dict[str, str]) -> Json:
    limit, after = (
        int(text({name: default} | query, name, r"-?\d+")) for name, default in (("limit", "50"), ("after", "0"))
    )
    statuses = query["status"].split(",") if "status" in query else list(MOVES)
    require(1 <= limit <= 500 and all(status in MOVES for status in statuses))
    matches = [
        row
        for row in store.db.execute("select * from tickets order by id")
        if row["status"] in statuses
        and query.get("q", "").casefold() in row["subject"].casefold()
        and all(query[name].lower() == (row[name] or "none") for name in ("assignee", "requester") if name in query)
    ]
    rest = [row for row in matches if row["id"] > after]
    page = [store.whole(row["id"]) if query.get("expand") == "comments" else dict(row) for row in rest[:limit]]
    return {"total": len(matches), "tickets": page, "next": page[-1]["id"] if rest[limit:] else None}


def create(store: Store, form: Json) -> int:
    priority = form.get("priority", "normal")
    require(priority in PRIORITIES)
    return store.create(text(form, "subject"), address(form, "requester"), text(form, "body"), priority, time(form))


def comment(store: Store, ticket: Json, form: Json) -> None:
    author, internal = address(form, "author"), form.get("internal", False)
    require(internal is False or (internal is True and store.is_staff(author)))
    store.comment(ticket, author, text(form, "body"), internal, time(form))


def patch(store: Store, ticket: Json, form: Json) -> None:
    changes: Json = {name: form[name] for name in ("status", "priority", "assignee") if name in form}
    require(type(form.get("version")) is int)
    require(changes.get("status", "new") in list(MOVES) and changes.get("priority", "low") in PRIORITIES)
    if changes.get("assignee") is not None:
        changes["assignee"] = address(form, "assignee")
        require(any(person["active"] and person["email"] == changes["assignee"] for person in store.staff()))
    store.change(ticket, form["version"], changes)


def merge(store: Store, ticket: Json, form: Json) -> int:
    survivor = store.find(form["into"]) if type(form.get("into")) is int else None
    if not survivor or survivor == ticket:
        raise Refusal(422, "invalid")
    store.merge(ticket, survivor)
    return int(survivor["id"])


def route(store: Store, method: str, target: str, data: bytes) -> tuple[int, Json]:
    url = urlsplit(target)
    match method, url.path.split("/")[1:]:
        case "GET", ["staff"]:
            return 200, {"staff": store.staff()}
        case "GET", ["tickets"]:
            return 200, listing(store, dict(parse_qsl(url.query)))
        case "POST", ["tickets"]:
            return 201, store.whole(create(store, parse(data)))
        case _, ["tickets", number, *rest] if number.isdecimal() and (ticket := store.find(int(number))):
            match method, rest:
                case "GET", []:
                    return 200, store.whole(ticket["id"])
                case "PATCH", []:
                    patch(store, ticket, parse(data))
                    return 200, store.whole(ticket["id"])
                case "POST", ["comments"]:
                    comment(store, ticket, parse(data))
                    return 201, store.whole(ticket["id"])
                case "POST", ["merge"]:
                    return 200, store.whole(merge(store, ticket, parse(data)))
    raise Refusal(404, "not_found")


def serve(db: str, port: int) -> None:
    class Handler(BaseHTTPRequestHandler):
        def answer(self) -> None:
            data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            try:
                with transaction(db, writing=self.command != "GET") as store:
                    status, value = route(store, self.command, self.path, data)
            except Refusal as refusal:
                status, value = refusal.status, {"error": refusal.code}
            content = json.dumps(value).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PATCH = answer

    ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()
