"""Drives hookd as its providers and operators would, and keeps count of what it should then hold."""

import json
from collections.abc import Iterable
from itertools import count
from typing import Any, Self

from traffic import Call, Json, Traffic

from kit import Case, Response, equal, same_json

_ports = count(8500)


class Hookd:
    """A server on a data folder of its own."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.traffic: Traffic = case.truth
        self.folder = f"/tmp/hookd-{next(_ports)}/data"
        self.options = f"--config inputs/hooks.toml --data {self.folder}"
        self.expected: dict[str, Json] = {}
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.server.stop()

    def _start(self) -> None:
        port = next(_ports)
        self.case.shell(f"mkdir -p $(dirname {self.folder})")
        self.log = f"/tmp/hookd-{port}.log"
        self.server = self.case.start(
            f"python -u -m hookd serve {self.options} --port {port} 2>&1 | tee {self.log}", port
        )

    def crash(self) -> None:
        self.server.stop("KILL")
        self._start()

    def note(self, calls: Iterable[Call]) -> dict[str, int]:
        """Expect these calls' events from now on, and say how they should be counted."""
        counts = {"accepted": 0, "duplicates": 0}
        for event in (event for call in calls for event in call.events):
            counts["duplicates" if ref(event) in self.expected else "accepted"] += 1
            held = self.expected.setdefault(ref(event), event | {"conflict": False, "delivery": "pending"})
            held["conflict"] |= held["data"] != event["data"]
        return counts

    def post(self, call: Call) -> Response:
        response = self.server.request("POST", call.target, call.wire_body, call.headers)
        equal(response.status, call.status, f"status of POST {call.target}, {call.about}")
        return response

    def send(self, calls: Iterable[Call]) -> None:
        for call in calls:
            response = self.post(call)
            if call.status == 200:
                same_json(response.json(), self.note([call]), f"answer to POST {call.target}")

    def events(self, query: str = "limit=1000") -> list[Json]:
        response = self.server.request("GET", f"/events?{query}")
        equal(response.status, 200, f"status of GET /events?{query}")
        return list(response.json()["events"])

    def masked(self, value: object) -> Any:
        text = json.dumps(value)
        for number, mask in self.traffic.masks.items():
            text = text.replace(number, mask)
        return json.loads(text)

    def verify(self, when: str) -> None:
        """The store holds what it should, in order. Masking has a check of its own, so it is left out of account."""
        events = self.events()
        numbers = [event.pop("seq") for event in events]
        equal(numbers, sorted(set(numbers)), f"seq values {when}")
        same_json(self.masked(events), self.masked(list(self.expected.values())), f"{when}, events")

    def run(self, command: str, status: int = 0) -> Any:
        done = self.case.run(f"python -m hookd {command}", status=status, timeout=120)
        return Response(body=done.data).json()

    def load_spool(self) -> Any:
        return self.run(f"import {self.options} inputs/spool")

    @property
    def replay(self) -> str:
        return f"replay {self.options} --sink http://127.0.0.1:8412"


def ref(event: Json) -> str:
    return f"{event['source']}/{event['event_id']}"
