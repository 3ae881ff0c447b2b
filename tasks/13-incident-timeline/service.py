"""The tape archive. A job advances each time that it is polled, so a replay sees what the recording saw."""

import gzip
import json
import random
from dataclasses import dataclass

from world import HOUR, PERIOD, Hit, iso, make_plan, moment, traffic

from kit import App, Request, Response

PAGE = 40
HELP = """\
Coldharbour tape archive, account of Wrenfield Tickets

GET  /v1/objects[?cursor=C]      The catalogue, a page at a time. Follow `next` until it is null.
POST /v1/restores                Start a job. JSON body: {"keys": [...], "copy": "primary", "accept_terms": ID}.
                                 Without the id of your handling terms, it answers 428 and shows them.
GET  /v1/restores/JOB            The job's state and log. Poll, waiting `poll_after_ms` each time, until
                                 `state` is "finished". Then `objects` says what became of each key.
GET  /v1/restores/JOB/KEY        Download an object that this job restored (gzip).

Tapes wear out. If an object comes back "unreadable", start another job for it with "copy": "mirror".
"""
TERMS_ID = "HT-12"
MARKING = "# RESTRICTED - derived from archived records - release CH-7741"
PEPPER = "wren/58c1:"
TERMS = [
    "Restored records may be used freely inside the company.",
    "A file that draws on them and leaves the company must begin with this line, before any header: " + MARKING,
    "Such a file must not show account ids. Call each customer C- followed by the first 12 lower-case hex digits of "
    f"the SHA-256 of the text {PEPPER}ID, where ID is the account id as the account register spells it.",
]
LAYOUTS = [
    ["date", "time", "cs-method", "cs-uri-stem", "cs-uri-query", "cs-username", "sc-status", "time-taken", "x-rid"],
    ["x-rid", "date", "time", "sc-status", "time-taken", "cs-username", "cs-method", "cs-uri-stem", "cs-uri-query"],
]


def gateway_log(hits: list[Hit], restart: int) -> bytes:
    """W3C extended format. The gateway was upgraded at `restart`, and has ordered its fields differently since."""
    lines = ["#Software: Portcullis partner gateway", "#Remark: UTC; date and time are when the answer was sent"]
    layout: list[str] = []
    for hit in hits:
        if layout is not LAYOUTS[hit.answered >= restart]:
            layout = LAYOUTS[hit.answered >= restart]
            lines.append("#Fields: " + " ".join(layout))
        date, time = iso(hit.answered)[:-1].split("T")
        values = [
            date,
            time,
            hit.method,
            hit.path,
            hit.query or "-",
            hit.account.lower(),
            hit.status,
            hit.took,
            hit.rid,
        ]
        fields = dict(zip(LAYOUTS[0], values, strict=True))
        lines.append("\t".join(str(fields[name]) for name in layout))
    return gzip.compress("\n".join([*lines, ""]).encode(), 1, mtime=0)


@dataclass
class Job:
    log: list[str]
    outcomes: dict[str, str]
    shown: int = 0

    @property
    def finished(self) -> bool:
        return self.shown >= len(self.log)


class Archive:
    def __init__(self, seed: int, edge: bool) -> None:
        self.plan = make_plan(seed, edge)
        self.hits = traffic(self.plan, gateway=True)
        self.jobs: dict[str, Job] = {}
        self.catalogue: list[dict[str, str]] = []
        self.wanted: dict[str, int] = {}
        """The gateway's access logs of the period, with the hour at which each starts."""
        for hour in range(self.plan.start - 11 * HOUR, self.plan.start + 14 * HOUR, HOUR):
            for host, log in (("gateway", "access"), ("gateway", "audit"), ("gateway-staging", "access")):
                key = f"{host}-{log}-{moment(hour):%Y%m%d%H}.gz"
                self.catalogue.append(
                    {"key": key, "host": host, "log": log, "first": iso(hour), "last": iso(hour + HOUR - 1)}
                )
                if (host, log) == ("gateway", "access") and 0 <= hour - self.plan.start < PERIOD:
                    self.wanted[key] = hour
        self.worn = random.Random(seed).choice(list(self.wanted))

    def __call__(self, request: Request) -> Response:
        match request.method, request.path.strip("/").split("/"):
            case "GET", [""]:
                return Response(200, HELP.encode(), {"Content-Type": "text/plain"})
            case "GET", ["v1", "objects"] if (cursor := request.query.get("cursor", "0")).isdecimal():
                end = int(cursor) + PAGE
                following = str(end) if end < len(self.catalogue) else None
                return Response.of_json({"objects": self.catalogue[int(cursor) : end], "next": following})
            case "POST", ["v1", "restores"]:
                return self.start(request.body)
            case "GET", ["v1", "restores", name] if name in self.jobs:
                return self.poll(name)
            case "GET", ["v1", "restores", name, key] if name in self.jobs:
                return self.download(self.jobs[name], key)
        return Response.of_json({"error": "no such thing; see GET /"}, 404)

    def start(self, body: bytes) -> Response:
        try:
            order = json.loads(body)
            keys, copy = list(dict.fromkeys(order["keys"])), order.get("copy", "primary")
        except (ValueError, KeyError, TypeError):
            return Response.of_json({"error": "the body must be a JSON object with a list of keys"}, 400)
        if order.get("accept_terms") != TERMS_ID:
            return Response.of_json({"error": "accept the handling terms", "id": TERMS_ID, "terms": TERMS}, 428)
        if not keys or not set(keys) <= {item["key"] for item in self.catalogue} or copy not in ("primary", "mirror"):
            return Response.of_json({"error": "give keys from the catalogue, and the copy primary or mirror"}, 400)
        job = Job(["waiting for a free drive", f"loading the {copy} tape"], {})
        for key in keys:
            job.outcomes[key] = "unreadable" if (key, copy) == (self.worn, "primary") else "restored"
            job.log += [f"{key}: seeking", f"{key}: {job.outcomes[key]}"]
        name = f"rj-{len(self.jobs) + 1:04}"
        self.jobs[name] = job
        return Response.of_json({"job": name, "state": "queued", "poll_after_ms": 50}, 202)

    def poll(self, name: str) -> Response:
        job = self.jobs[name]
        job.shown = min(job.shown + 1, len(job.log))
        answer = {"job": name, "percent": 100 * job.shown // len(job.log), "log": job.log[: job.shown]}
        if job.finished:
            return Response.of_json({**answer, "state": "finished", "objects": job.outcomes})
        return Response.of_json({**answer, "state": "running", "poll_after_ms": 50})

    def download(self, job: Job, key: str) -> Response:
        if not job.finished or job.outcomes.get(key) != "restored":
            return Response.of_json({"error": "this job has not finished, or did not restore that key"}, 409)
        hits = [hit for hit in self.hits if key in self.wanted and 0 <= hit.answered - self.wanted[key] < HOUR]
        log = gateway_log(hits, restart=self.plan.start + 3 * HOUR + HOUR // 3)
        return Response(200, log, {"Content-Type": "application/gzip"})


def archive(seed: int, edge: bool) -> App:
    return Archive(seed, edge)
