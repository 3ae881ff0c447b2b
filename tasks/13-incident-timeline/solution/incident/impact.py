"""Outages, and what customers are owed for them."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from urllib.parse import parse_qs

from .common import INPUTS, MINUTE, Ticket, iso, read_table
from .logs import Request

# Both come from the archive's handling terms, HT-12.
MARKING = "# RESTRICTED - derived from archived records - release CH-7741\n"
PEPPER = "wren/58c1:"


@dataclass
class Outage:
    start: int
    end: int
    requests: int
    failed: int


def failed(request: Request) -> bool:
    return request.status >= 500 or request.status == 429


def find_outages(requests: list[Request]) -> list[Outage]:
    totals = Counter(request.answered // MINUTE for request in requests)
    failures = Counter(request.answered // MINUTE for request in requests if failed(request))
    spans: list[range] = []
    for minute in sorted(failures):
        if failures[minute] * 20 >= totals[minute]:
            start = spans.pop().start if spans and minute - spans[-1].stop <= 2 else minute
            spans.append(range(start, minute + 1))
    return [
        Outage(span.start * MINUTE, span.stop * MINUTE, sum(totals[m] for m in span), sum(failures[m] for m in span))
        for span in spans
    ]


def lost_carts(requests: list[Request], outages: list[Outage]) -> list[str]:
    """The account of each lost cart."""
    hurt, bought = {}, set()
    for request in requests:
        if (request.method, request.path) == ("POST", "/checkout") and request.account != "-":
            cart = parse_qs(request.query)["cart"][0]
            if 200 <= request.status < 300:
                bought.add(cart)
            elif failed(request) and any(outage.start <= request.answered < outage.end for outage in outages):
                hurt[cart] = request.account
    return [account for cart, account in hurt.items() if cart not in bought]


def claims(ticket: Ticket, requests: list[Request], outages: list[Outage]) -> list[tuple[str, str, int, str]]:
    register = {row["account"].lower(): row for row in read_table(INPUTS / "billing/accounts.csv")}
    rates = sorted(read_table(INPUTS / "billing/plans.csv"), key=lambda row: row["in_force_from"])
    plans = {row["plan"]: row for row in rates if row["in_force_from"] <= iso(ticket.start)[:10]}

    def survivor(account: str) -> str:
        successor = register[account.lower()]["merged_into"]
        return survivor(successor) if successor else account.lower()

    rows = []
    for account, carts in Counter(map(survivor, lost_carts(requests, outages))).items():
        customer = register[account]
        plan = plans[customer["plan"]]
        credit = min(carts * Decimal(plan["credit_per_cart"]), Decimal(plan["cap"] or "Infinity"))
        if credit:
            digest = hashlib.sha256((PEPPER + customer["account"]).encode()).hexdigest()
            rows.append((f"C-{digest[:12]}", customer["plan"], carts, f"{credit:.2f}"))
    return sorted(rows)
