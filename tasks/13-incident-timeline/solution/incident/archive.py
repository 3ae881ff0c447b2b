"""Restores the gateway's access logs from tape."""

import json
import sys
import time
from typing import Any
from urllib.request import urlopen

from .common import RESTORED, Ticket, iso

API = "http://127.0.0.1:8413/v1"


def call(path: str, body: object = None) -> Any:
    with urlopen(API + path, None if body is None else json.dumps(body).encode(), timeout=30) as response:
        return json.load(response)


def wanted_keys(ticket: Ticket) -> list[str]:
    page = call("/objects")
    objects = page["objects"]
    while page["next"]:
        page = call(f"/objects?cursor={page['next']}")
        objects += page["objects"]
    return [
        item["key"]
        for item in objects
        if (item["host"], item["log"]) == ("gateway", "access")
        and item["last"] >= iso(ticket.start)
        and item["first"] < iso(ticket.end)
    ]


def restore(keys: list[str], copy: str) -> list[str]:
    """Save what this copy of the tapes yields, and return the keys that it did not."""
    job = call("/restores", {"keys": keys, "copy": copy, "accept_terms": "HT-12"})
    while job["state"] != "finished":
        time.sleep(job["poll_after_ms"] / 1000)
        job = call(f"/restores/{job['job']}")
        print(f"{job['job']} {job['percent']:3}% {job['log'][-1]}")
    for key in keys:
        if job["objects"][key] == "restored":
            with urlopen(f"{API}/restores/{job['job']}/{key}", timeout=30) as response:
                (RESTORED / key).write_bytes(response.read())
    return [key for key in keys if job["objects"][key] != "restored"]


def fetch(ticket: Ticket) -> None:
    RESTORED.mkdir(exist_ok=True)
    missing = [key for key in wanted_keys(ticket) if not (RESTORED / key).exists()]
    for copy in ("primary", "mirror"):
        if missing:
            missing = restore(missing, copy)
    if missing:
        sys.exit(f"unreadable on both tapes: {', '.join(missing)}")
