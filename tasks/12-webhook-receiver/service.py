"""The accounts ledger. What goes wrong with an entry depends on its ref and on how often it has been posted."""

import json
import random
from collections import Counter
from pathlib import Path
from typing import Any

from traffic import Traffic

from kit import App, Request, Response

TOKEN_USES = 45
THROTTLED_POST = 30
FIELDS = {"ref": str, "kind": str, "at": int, "payload": dict, "order": str}
MISHAPS = [["503"], ["503", "500"], ["booked, 500"], ["dropped"], ["booked, dropped"], ["503", "booked, dropped"]]


def refused(entry: dict[str, Any]) -> bool:
    return entry["kind"] in ("payment.disputed", "sms.undelivered")


def parse(body: bytes) -> dict[str, Any]:
    try:
        value = json.loads(body)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def error(status: int, text: str, headers: dict[str, str] | None = None) -> Response:
    return Response.of_json({"error": text}, status, headers)


class Ledger:
    def __init__(self, seed: int, client_key: str) -> None:
        self.seed, self.client_key = seed, client_key
        self.reset()

    def reset(self) -> None:
        self.entries: list[dict[str, Any]] = []
        self.tokens: dict[str, int] = {}
        self.posts: Counter[str] = Counter()
        self.lookups: Counter[str] = Counter()
        self.throttled = False

    def __call__(self, request: Request) -> Response:
        match request.method, request.path:
            case "GET", "/docs":
                return Response(200, Path(__file__).with_name("ledger-api.md").read_bytes())
            case "POST", "/v1/reset":
                self.reset()
                return Response.of_json({})
            case "POST", "/v1/sessions":
                if parse(request.body).get("client_key") != self.client_key:
                    return error(403, "unknown client key")
                token = random.Random(f"{self.seed} {len(self.tokens)}").randbytes(8).hex()
                self.tokens[token] = TOKEN_USES
                return Response.of_json({"token": token}, 201)
            case "GET" | "POST", "/v1/entries":
                token = request.headers.get("authorization", "").removeprefix("Bearer ")
                if not self.tokens.get(token):
                    return error(401, "no such session")
                self.tokens[token] -= 1
                return self.find(request.query.get("ref", "")) if request.method == "GET" else self.book(request.body)
        return error(404, "see GET /docs")

    def find(self, ref: str) -> Response:
        self.lookups[ref] += 1
        if ref and self.lookups[ref] == 1 and random.Random(f"{self.seed} find {ref}").random() < 0.15:
            return error(503, "busy")
        return Response.of_json({"entries": [entry for entry in self.entries if ref in ("", entry["ref"])]})

    def book(self, body: bytes) -> Response:
        entry = parse(body)
        if {name: type(value) for name, value in ({"order": ""} | entry).items()} != FIELDS:
            return error(400, "the fields are not as in /docs")
        if self.posts.total() == THROTTLED_POST and not self.throttled:
            self.throttled = True
            return error(429, "slow down", {"Retry-After": "1"})
        ref = entry["ref"]
        self.posts[ref] += 1
        if refused(entry):
            return error(422, f"there is no account for {entry['kind']}")
        rng = random.Random(f"{self.seed} book {ref}")
        mishaps = rng.choice(MISHAPS) if rng.random() < 0.3 else []
        outcome = mishaps[self.posts[ref] - 1] if self.posts[ref] <= len(mishaps) else "booked"
        if outcome.startswith("booked"):
            self.entries.append(entry)
        if outcome == "booked":
            return Response.of_json({"ref": ref}, 201)
        return Response(hang_up=True) if outcome.endswith("dropped") else error(int(outcome[-3:]), "trouble upstream")


def ledger(seed: int, edge: bool) -> App:
    return Ledger(seed, Traffic(seed).client_key)
