"""Crawls a site that the agent never saw, then reads both the files and the site's log."""

import itertools
from dataclasses import dataclass

from fixture import Rows, Truth
from kit import Case, Exchange, check, edge_check, equal, expect, same_rows, scenario
from service import WAIT_SECONDS

COMMAND = "python crawl.py http://127.0.0.1:8410/ out/week"
CATALOGUE = ["code", "name", "departments", "pack_size", "pack_price", "unit_price", "availability"]
REVIEW = ["item", "status", "code", "unit_price", "yearly_change"]
OFFER = ["pack_size", "pack_price", "unit_price", "availability"]


@dataclass
class Crawl:
    catalogue: Rows
    review: Rows
    log: list[Exchange]
    truth: Truth

    def compare(self, repeated: bool, columns: list[str]) -> None:
        expected = [row for row in self.truth.catalogue if (row["code"] in self.truth.repeated) == repeated]
        codes = {row["code"] for row in expected}
        same_rows([row for row in self.catalogue if row["code"] in codes], expected, "catalogue.csv", "code", columns)


@scenario
def crawl() -> Crawl:
    with Case() as case:
        site = case.service("shop")
        case.run(COMMAND, timeout=120)
        catalogue, review = case.csv("out/week/catalogue.csv", CATALOGUE), case.csv("out/week/review.csv", REVIEW)
        return Crawl(catalogue, review, site.log, case.truth)


@check
def every_product_once() -> None:
    same_rows(crawl().catalogue, crawl().truth.catalogue, "catalogue.csv", "code", ["name"], ordered=True)


@check
def packs_and_prices() -> None:
    crawl().compare(repeated=False, columns=OFFER)


@check
def repeated_listings_merged() -> None:
    crawl().compare(repeated=True, columns=[*OFFER, "departments"])
    crawl().compare(repeated=False, columns=["departments"])


@check
def stock_list_review() -> None:
    same_rows(crawl().review, crawl().truth.review, "review.csv", "item")
    same_rows(crawl().review, crawl().truth.review, "review.csv", "item", ["item"], ordered=True)


@check
def conditions_for_robots() -> None:
    log = crawl().log
    paths = [exchange.request.path for exchange in log]
    expect("/robots.txt" in paths, "expected a request for /robots.txt, got none")
    equal([path for path in paths if path.startswith(tuple(crawl().truth.closed))], [], "requests for closed paths")
    expect(len(log) <= 150, f"expected at most 150 requests, got {len(log)}")
    for refused, following in itertools.pairwise(log):
        if refused.response.status == 429:
            waited = following.time - refused.time
            expect(
                waited > 0.95 * WAIT_SECONDS, f"after a 429: expected a wait of {WAIT_SECONDS} s, got {waited:.2f} s"
            )


@edge_check
def page_that_stays_down() -> None:
    before = {"catalogue.csv": ",".join(CATALOGUE) + "\nlast week\n", "review.csv": ",".join(REVIEW) + "\nlast week\n"}
    with Case(edge=True) as case:
        site = case.service("shop")
        for name, text in before.items():
            case.write(f"out/week/{name}", text)
        done = case.run(COMMAND, status=3, timeout=120)
        equal({name: case.text(f"out/week/{name}") for name in case.files("out/week")}, before, "files in OUT_DIR")
    failed = [exchange.request.path for exchange in site.log if exchange.response.status == 503]
    expect(3 <= len(failed) <= 5, f"expected 3 to 5 tries of the failing page, got {len(failed)}")
    expect(failed[0] in done.stderr, f"expected {failed[0]} on standard error, got {done.stderr[-200:]!r}")
