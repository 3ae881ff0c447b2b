"""Events as hookd should show them, and the providers' requests that carry them."""

import base64
import gzip
import hmac
import json
import random
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime
from itertools import count
from typing import Any
from urllib.parse import urlencode

type Json = dict[str, Any]

SOURCES = ["tillpoint", "parcelhawk", "textloom"]
OLD_TARGETS = {"tillpoint": "/hook.php?p=pay", "parcelhawk": "/hook.php?p=ship", "textloom": "/hook.php?v=2&p=sms"}
NAMES = ["Zoë Marchetti", "Owen Pryce", "Małgorzata Wren", "Idris Calloway", "Søren Abara"]


@dataclass(frozen=True)
class Event:
    shown: Json
    """Without `seq`, `conflict` and `delivery`, and with its account numbers in full."""
    sent: Json


@dataclass(frozen=True)
class Call:
    source: str
    target: str
    headers: dict[str, str]
    body: bytes
    events: list[Json] = field(default_factory=list)
    status: int = 200
    about: str = "a good request"

    @property
    def wire_body(self) -> bytes:
        if "Transfer-Encoding" not in self.headers:
            return self.body
        chunks = [self.body[start : start + 171] for start in range(0, len(self.body), 171)]
        return b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])


def without(values: Json, name: str) -> Json:
    return {key: value for key, value in values.items() if key != name}


class Traffic:
    def __init__(self, seed: int) -> None:
        self.rng = rng = random.Random(seed)
        self.client_key = f"lk_{rng.randbytes(10).hex()}"
        *self.till_secrets, self.retired, self.unknown = (f"tpsec_{rng.randbytes(12).hex()}" for _ in range(4))
        self.hawk_key, self.loom_token = rng.randbytes(32), rng.randbytes(16).hex()
        shop = rng.choice(["fernandfable", "oakhollow", "tidewater"])
        self.url, self.old_url = f"https://hooks.{shop}.example.com", f"http://www.{shop}.example.com:8080"
        self.masks: dict[str, str] = {}
        self._orders = [f"SO-{number}" for number in rng.sample(range(10000, 99999), 9)]
        self._ids = count(rng.randint(10**6, 10**7), 13)
        self._turns = {source: count() for source in SOURCES}
        self._hawk_calls = count()

        batches = [(source, self._events(source)) for source in SOURCES * 14]
        self.good = [self._call(*batch) for batch in batches]
        self.good.append(self._call("parcelhawk", []))
        self.bad = self._bad_calls(old=False)
        self.repeats = self._repeats(batches)
        self.spool = [self._call(source, self._events(source), old=True) for source in SOURCES * 30]
        self.spool += self._bad_calls(old=True)
        for source, events in [*batches[:9], *((source, self._events(source)) for source in SOURCES * 2)]:
            self.spool += [self._call(source, events, old=True) for _ in range(2)]
        self.spool.append(self._call("tillpoint", [self._altered(batches[9][1][0])], old=True))
        rng.shuffle(self.spool)

    def _iban(self) -> str:
        number = f"GB{self.rng.randint(10, 99)}XMPL{self.rng.randrange(10**14):014}"
        self.masks[number] = f"****{number[-4:]}"
        return number

    def _events(self, source: str) -> list[Event]:
        return [self._event(source) for _ in range(self.rng.randint(2, 4) if source == "parcelhawk" else 1)]

    def _event(self, source: str) -> Event:
        rng, turn, number = self.rng, next(self._turns[source]), next(self._ids)
        when = datetime(2025, 3, 1, tzinfo=UTC) + timedelta(seconds=rng.randrange(30 * 86400))
        local = when.astimezone(timezone(timedelta(hours=rng.choice([-5, 0, 1, 5.5]))))
        order = None if turn % 5 == 4 else rng.choice(self._orders)
        typed = [order, order.lower(), f" {order} "][turn % 3] if order else " " * (turn % 2)
        data: Json
        if source == "tillpoint":
            key = f"evt_{number:x}"
            kind = "payment." + ["captured", "refunded", "captured", "disputed"][turn % 4] if order else "payout.paid"
            data = {"amount": rng.randint(500, 30000), "currency": "GBP"}
            if order:
                data |= {"payer": {"name": rng.choice(NAMES), "iban": self._iban()}, "metadata": {"order_ref": typed}}
            else:
                data["legs"] = [{"share": 50, "account": {"iban": self._iban()}} for _ in range(2)]
            sent = {"id": key, "type": kind, "created": int(when.timestamp()), "data": data}
        elif source == "parcelhawk":
            key, status = str(number), rng.choice(["COLLECTED", "IN_TRANSIT", "OUT_FOR_DELIVERY", "DELIVERED"])
            kind = f"parcel.{status.lower()}"
            at = (local + timedelta(milliseconds=750 * (turn % 2))).isoformat().replace("+00:00", "Z")
            data = {"status": status, "at": at, "depot": rng.choice(["Łódź 2", "Leeds", "Pune"]), "kg": 1.25}
            data |= {"reference": typed} if typed else {}
            data |= {"cash_on_delivery": {"IBAN": self._iban(), "amount": 2500}} if turn % 6 == 0 else {}
            sent = {"scan_id": number if turn % 2 else key, **data}
        else:
            status = ["sent", "delivered", "sent", "undelivered"][turn % 4]
            message = f"SM{self._orders[0][3:]}{turn // 2:04}"
            key, kind = f"{message}:{status}", f"sms.{status}"
            data = {"To": f"+447700900{rng.randrange(1000):03}", "Status": status, "MessageId": message, "Tag": typed}
            data |= {"Body": f"Hi {rng.choice(NAMES)}, 100% packed & on its way", "errorCode": ""}
            data["Timestamp"] = format_datetime(local)
            sent = data
        shown = {"source": source, "event_id": key, "type": kind, "order": order}
        return Event(shown | {"occurred_at": f"{when:%Y-%m-%dT%H:%M:%SZ}", "data": data}, sent)

    def _altered(self, event: Event) -> Event:
        change = {"note": "corrected"}
        data = event.shown["data"] | change
        return Event(event.shown | {"data": data}, event.sent | ({"data": data} if "data" in event.sent else change))

    def _call(self, source: str, events: list[Event], old: bool = False, secret: str = "", raw: bytes = b"") -> Call:
        """Each call has a new envelope, layout and order of keys. `raw` is signed in place of the JSON."""
        rng = self.rng
        target = OLD_TARGETS[source] if old else f"/hooks/{source}"
        headers = {"Content-Type": "application/json"}

        def encode(value: Json) -> bytes:
            flag = rng.random() < 0.5
            return raw or json.dumps(value, indent=rng.choice([None, 1]), sort_keys=flag, ensure_ascii=flag).encode()

        if source == "tillpoint":
            body, stamp = encode(events[0].sent | {"attempt": rng.randint(1, 9)}), rng.randint(1743500000, 1744000000)
            keys = [secret or rng.choice(self.till_secrets + [self.retired] * old), self.unknown]
            keys = rng.choice([keys[:1], keys, keys[::-1]])
            marks = [hmac.new(key.encode(), b"%d.%s" % (stamp, body), "sha256").hexdigest() for key in keys]
            headers["Tillpoint-Signature"] = f"t={stamp},v1=" + ",v1=".join(marks)
        elif source == "parcelhawk":
            delivery, turn = rng.randbytes(4).hex(), next(self._hawk_calls)
            body = encode({"batch": rng.randrange(10**5), "scans": [event.sent for event in events]})
            digest = hmac.digest(secret.encode() or self.hawk_key, f"{delivery}\n".encode() + body, "sha512")
            headers |= {"x-hawk-delivery": delivery, "x-hawk-digest": f"sha512={base64.b64encode(digest).decode()}"}
            if turn % 4 >= 2:
                body, headers["Content-Encoding"] = gzip.compress(body, mtime=0), "gzip"
            if turn % 2 and not old:
                headers["Transfer-Encoding"] = "chunked"
        else:
            form = events[0].sent | {"Retry": str(rng.randrange(9))}
            target += "" if old else rng.choice(["", "?account=uk%2Fretail"])
            text = (self.old_url if old else self.url) + target + "".join(name + form[name] for name in sorted(form))
            digest = hmac.digest((secret or self.loom_token).encode(), text.encode(), "sha1")
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            body, headers["X-Textloom-Signature"] = urlencode(form).encode(), base64.b64encode(digest).decode()
        return Call(source, target, headers, body, [event.shown for event in events])

    def _bad_calls(self, old: bool) -> list[Call]:
        calls = []

        def add(call: Call, status: int, about: str, **changes: Any) -> None:
            calls.append(replace(call, events=[], status=status, about=about, **changes))

        def fresh(source: str, secret: str = "", raw: bytes = b"") -> Call:
            return self._call(source, self._events(source), old, secret, raw)

        for source, needed in zip(SOURCES, ["created", "status", "MessageId"], strict=True):
            add(fresh(source, self.unknown), 401, "signed with the wrong secret")
            call = fresh(source)
            unsigned = {name: value for name, value in call.headers.items() if name.startswith(("Content", "Transfer"))}
            add(call, 401, "unsigned", headers=unsigned)
            add(call, 401, "with a garbled signature", headers=dict.fromkeys(call.headers, "?") | unsigned)
            *rest, last = self._events(source)
            lacking = Event(last.shown, without(last.sent, needed))
            add(self._call(source, [*rest, lacking], old), 400, f"with no {needed} in its last event")
        call = fresh("tillpoint")
        add(call, 401, "altered after signing", body=call.body.replace(b"GBP", b"EUR"))
        add(
            call,
            401,
            "signed under v0",
            headers={key: text.replace("v1=", "v0=") for key, text in call.headers.items()},
        )
        add(fresh("tillpoint", raw=b'{"id": "evt_'), 400, "that is not JSON")
        add(fresh("tillpoint", self.unknown, b"<html>"), 401, "that is neither JSON nor properly signed")
        add(fresh("parcelhawk", raw=b"[]"), 400, "that is not an object")
        call = fresh("parcelhawk")
        broken = gzip.compress(call.body, mtime=0)[:40]
        add(call, 401, "that will not decompress", headers=call.headers | {"Content-Encoding": "gzip"}, body=broken)
        *rest, last = self._events("parcelhawk")
        add(
            self._call("parcelhawk", [*rest, Event({}, last.sent | {"at": "n/a"})], old), 400, "with an unreadable time"
        )
        if not old:
            add(fresh("tillpoint", self.retired), 401, "signed with a withdrawn secret")
        calls.append(Call("other", "/hook.php?p=crm" if old else "/hooks/crm", {}, b"", [], 404, "from nobody we know"))
        return calls

    def _repeats(self, batches: list[tuple[str, list[Event]]]) -> list[Call]:
        calls = [self._call(*batch) for batch in batches[:9]]
        # A batch that is partly known and has one new scan twice, and a scan whose id changes type.
        new, known = self._event("parcelhawk"), batches[10][1][0]
        retyped = str(known.sent["scan_id"]) if isinstance(known.sent["scan_id"], int) else int(known.sent["scan_id"])
        calls.append(self._call("parcelhawk", [new, Event(known.shown, known.sent | {"scan_id": retyped}), new]))
        for source, events in batches[12:15]:
            calls += [self._call(source, [self._altered(events[0])]), self._call(source, events)]
        return calls
