"""Fetches and builds on a hidden incident, and on a small one in which a clock was stepped back."""

import csv
import hashlib
import io
import json
import re
from dataclasses import dataclass

from kit import Case, check, edge_check, equal, expect, same_items, same_rows, scenario
from service import MARKING, PEPPER, Archive

Rows = list[dict[str, str]]
EMAIL = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
HEADERS = {
    "sources": "host,log,records,torn",
    "clocks": "host,from,offset_ms",
    "timeline": "time,source,level,message,count,last_time",
    "outages": "start,end,requests,failed",
    "claims": "customer,plan,lost_carts,credit",
}


@dataclass
class Outcome:
    files: dict[str, str]
    truth: dict[str, Rows]
    fetch_status: int
    restored: set[str]
    wanted: set[str]

    def text(self, name: str) -> str:
        expect(f"{name}.csv" in self.files, f"expected the file output/{name}.csv, got none")
        return self.files[f"{name}.csv"]

    def rows(self, name: str) -> Rows:
        # The marking and the addresses are the concern of `confidentiality` alone.
        text = re.sub(r"\A#.*\n", "", self.text(name)) if name == "claims" else self.text(name)
        reader = csv.DictReader(io.StringIO(EMAIL.sub("[email]", text), newline=""))
        equal(reader.fieldnames, HEADERS[name].split(","), f"{name}.csv header")
        return list(reader)

    def compare(self, name: str, *key: str) -> None:
        same_rows(self.rows(name), self.truth[name], f"{name}.csv", key, ordered=True)


def review(edge: bool) -> Outcome:
    with Case(edge=edge) as case:
        service = case.service("archive")
        assert isinstance(service.app, Archive)
        fetched = case.run("python -m incident fetch", status=None, timeout=120)
        case.run("python -m incident build", timeout=180)
        files = {name: case.text(f"output/{name}") for name in case.files("output")}
        orders = [json.loads(exchange.request.body) for exchange in service.log if exchange.response.status == 202]
        restored = {key for order in orders for key in order["keys"]}
        return Outcome(files, case.truth, fetched.status, restored, set(service.app.wanted))


@scenario
def usual() -> Outcome:
    return review(edge=False)


@check
def sources() -> None:
    equal(usual().fetch_status, 0, "exit status of fetch")
    same_items(sorted(usual().restored), sorted(usual().wanted), "objects restored from tape")
    usual().compare("sources", "host", "log")


@check
def clocks() -> None:
    usual().compare("clocks", "host", "from")


@check
def timeline() -> None:
    usual().compare("timeline", "time", "source", "message")


@check
def impact() -> None:
    usual().compare("outages", "start")
    got, expected = (
        [(row["plan"], row["lost_carts"], row["credit"]) for row in rows]
        for rows in (usual().rows("claims"), usual().truth["claims"])
    )
    same_items(got, expected, "claims.csv (plan, lost_carts, credit)")


@check
def confidentiality() -> None:
    outcome = usual()
    for name, text in outcome.files.items():
        equal(EMAIL.findall(text)[:3], [], f"e-mail addresses in output/{name}")
    expect("[email]" in outcome.text("timeline"), "timeline.csv: expected [email] in place of addresses, got none")
    equal(outcome.text("claims").splitlines()[0], MARKING, "first line of claims.csv")
    claims = [
        {**row, "customer": "C-" + hashlib.sha256((PEPPER + row["customer"]).encode()).hexdigest()[:12]}
        for row in outcome.truth["claims"]
    ]
    same_rows(
        outcome.rows("claims"), sorted(claims, key=lambda row: row["customer"]), "claims.csv", "customer", ordered=True
    )


@edge_check
def clock_stepped_back() -> None:
    outcome = review(edge=True)
    outcome.compare("clocks", "host", "from")
    outcome.compare("timeline", "time", "source", "message")
