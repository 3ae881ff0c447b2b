"""Books events in the ledger, which does not notice repeats: when in doubt, ask before sending again."""

import http.client
import json
import time
from contextlib import closing
from datetime import datetime
from urllib.parse import urlencode, urlsplit

from hookd.providers import Json
from hookd.store import Store

TRIES, PAUSE_SECONDS = 5, 0.01
NO_ANSWER = 599


class Ledger:
    def __init__(self, url: str, client_key: str) -> None:
        self._address, self._client_key = urlsplit(url).netloc, client_key
        self._token = ""

    def _ask(self, method: str, path: str, value: Json | None) -> tuple[int, bytes]:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        try:
            with closing(http.client.HTTPConnection(self._address, timeout=30)) as connection:
                connection.request(method, path, json.dumps(value).encode() if value else None, headers)
                response = connection.getresponse()
                body = response.read()
        except (OSError, http.client.HTTPException):
            return NO_ANSWER, b""
        if response.status == 429:
            time.sleep(int(response.headers["Retry-After"]))
            return self._ask(method, path, value)
        return response.status, body

    def ask(self, method: str, path: str, value: Json | None = None) -> tuple[int, bytes]:
        status, body = self._ask(method, path, value)
        if status == 401:
            status, body = self._ask("POST", "/v1/sessions", {"client_key": self._client_key})
            if status == 201:
                self._token = json.loads(body)["token"]
                return self._ask(method, path, value)
        return status, body

    def holds(self, ref: str) -> bool | None:
        """None if the ledger will not say."""
        for _ in range(TRIES):
            status, body = self.ask("GET", f"/v1/entries?{urlencode({'ref': ref})}")
            if status == 200:
                return bool(json.loads(body)["entries"])
            time.sleep(PAUSE_SECONDS)
        return None


def deliver(event: Json, ledger: Ledger, in_doubt: bool) -> str:
    ref, at = f"{event['source']}/{event['event_id']}", int(datetime.fromisoformat(event["occurred_at"]).timestamp())
    entry = {"ref": ref, "kind": event["type"], "at": at, "payload": event["data"]}
    if event["order"]:
        entry["order"] = event["order"]
    booked = ledger.holds(ref) if in_doubt else False
    for _ in range(TRIES):
        if booked is not False:
            break
        status, _body = ledger.ask("POST", "/v1/entries", entry)
        if status in (201, 422):
            return "delivered" if status == 201 else "dead"
        time.sleep(PAUSE_SECONDS)
        if status != 503:
            booked = ledger.holds(ref)
    return "delivered" if booked else "pending"


def replay(store: Store, ledger: Ledger) -> dict[str, int]:
    held = set()
    for event in store.events():
        if event["delivery"] == "pending" and event["order"] not in held:
            delivery = deliver(event, ledger, store.begin_delivery(event["seq"]))
            store.end_delivery(event["seq"], delivery)
            if delivery == "pending" and event["order"]:
                held.add(event["order"])
    states = [event["delivery"] for event in store.events()]
    return {state: states.count(state) for state in ("delivered", "dead", "pending")}
