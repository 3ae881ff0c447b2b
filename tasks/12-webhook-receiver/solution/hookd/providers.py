"""Verifies a provider's request and turns it into events."""

import base64
import gzip
import hmac
import json
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import parse_qsl

type Json = dict[str, Any]


class Rejected(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


@dataclass(frozen=True)
class Call:
    target: str
    headers: dict[str, str]
    """Names are in lower case."""
    body: bytes


def masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: f"****{item[-4:]}" if key.lower() == "iban" else masked(item) for key, item in value.items()}
    return [masked(item) for item in value] if isinstance(value, list) else value


def event(key: object, kind: str, order: str | None, when: datetime, data: Json) -> Json:
    return {
        "event_id": str(key),
        "type": kind,
        "order": (order or "").strip().upper() or None,
        "occurred_at": f"{when.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "data": masked(data),
    }


def verify(offered: Iterable[str], right: list[str]) -> None:
    if not any(hmac.compare_digest(mark.encode(), ours.encode()) for mark in offered for ours in right):
        raise Rejected(401)


def tillpoint(call: Call, config: Json) -> list[Json]:
    parts = [part.strip().partition("=")[::2] for part in call.headers.get("tillpoint-signature", "").split(",")]
    signed = dict(parts).get("t", "").encode() + b"." + call.body
    right = [hmac.new(secret.encode(), signed, "sha256").hexdigest() for secret in config["tillpoint"]["secrets"]]
    verify((mark for scheme, mark in parts if scheme == "v1"), right)
    sent = json.loads(call.body)
    order = sent["data"].get("metadata", {}).get("order_ref")
    return [event(sent["id"], sent["type"], order, datetime.fromtimestamp(sent["created"], UTC), sent["data"])]


def parcelhawk(call: Call, config: Json) -> list[Json]:
    try:
        body = gzip.decompress(call.body) if call.headers.get("content-encoding") == "gzip" else call.body
    except (OSError, EOFError, zlib.error):
        raise Rejected(401) from None
    signed = call.headers.get("x-hawk-delivery", "").encode() + b"\n" + body
    digest = hmac.digest(base64.b64decode(config["parcelhawk"]["key"]), signed, "sha512")
    verify([call.headers.get("x-hawk-digest", "")], [f"sha512={base64.b64encode(digest).decode()}"])
    events = []
    for scan in json.loads(body)["scans"]:
        key, when = scan.pop("scan_id"), datetime.fromisoformat(scan["at"])
        events.append(event(key, f"parcel.{scan['status'].lower()}", scan.get("reference"), when, scan))
    return events


def textloom(call: Call, config: Json) -> list[Json]:
    form = dict(parse_qsl(call.body.decode(errors="replace"), keep_blank_values=True))
    signed = config["public_url"] + call.target + "".join(name + form[name] for name in sorted(form))
    digest = hmac.digest(config["textloom"]["token"].encode(), signed.encode(), "sha1")
    verify([call.headers.get("x-textloom-signature", "")], [base64.b64encode(digest).decode()])
    form.pop("Retry", None)
    status, when = form["Status"], parsedate_to_datetime(form["Timestamp"])
    return [event(f"{form['MessageId']}:{status}", f"sms.{status}", form.get("Tag"), when, form)]


PROVIDERS: dict[str, Callable[[Call, Json], list[Json]]] = {
    "tillpoint": tillpoint,
    "parcelhawk": parcelhawk,
    "textloom": textloom,
}


def receive(source: str, call: Call, config: Json) -> list[Json]:
    if source not in PROVIDERS:
        raise Rejected(404)
    try:
        return [{"source": source, **found} for found in PROVIDERS[source](call, config)]
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError):
        raise Rejected(400) from None
