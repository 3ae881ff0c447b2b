"""Runs `index` for two days and `renewals` for the later one."""

import csv
import io
from dataclasses import dataclass
from datetime import date
from typing import Any

from fixture import Truth
from kit import Case, Finished, check, edge_check, equal, expect, same_items, same_rows, scenario

COLUMNS = ["reference", "counterparty", "status", "ends", "notice_by", "liability_cap", "wording"]

type Rows = list[dict[str, str]]


@dataclass
class Outputs:
    truth: Truth
    indexes: dict[date, dict[str, Any]]
    statuses: dict[date, Rows]
    renewals: Finished

    def renewal_rows(self) -> Rows:
        equal(self.renewals.status, 0, f"exit status of `renewals` ({self.renewals.stderr[-200:]})")
        reader = csv.DictReader(io.StringIO(self.renewals.stdout, newline=""))
        equal(reader.fieldnames, COLUMNS, "header of `renewals`")
        return list(reader)


def outputs(edge: bool) -> Outputs:
    with Case(edge=edge) as case:
        truth: Truth = case.truth
        listed = case.run(f"python -m clausebook renewals --as-of {truth.late}", status=None, timeout=120)
        found = Outputs(truth, {}, {}, listed)
        for day in truth.indexes:
            case.run(f"python -m clausebook index --out book-{day} --as-of {day}", timeout=120)
            found.indexes[day] = case.json(f"book-{day}/index.json")
            found.statuses[day] = case.csv(f"book-{day}/amendments.csv", ["file", "reference", "status"])
        return found


@scenario
def usual() -> Outputs:
    return outputs(edge=False)


def compare_clauses(found: Outputs, amended: bool) -> None:
    """Compare either the contracts that have amendments or the rest. Secret wording has a check of its own."""
    varied = {row["reference"] for row in found.truth.statuses[found.truth.late]}
    for day, index in found.truth.indexes.items():
        for reference, entry in index.items():
            if (reference in varied) != amended:
                continue
            expect(reference in found.indexes[day], f"expected {reference} in index.json, got no such entry")
            clauses, what = found.indexes[day][reference]["clauses"], f"{reference} ({entry['file']}) as of {day}"
            same_items(list(clauses), list(entry["clauses"]), f"{what}, kinds of clause")
            for kind, clause in entry["clauses"].items():
                for name in ("number", "source", "amended_by", "pages"):
                    equal(clauses[kind].get(name), clause[name], f"{what}, {kind} {name}")
                if reference not in found.truth.secret:
                    equal(clauses[kind]["text"], clause["text"], f"{what}, {kind} text")


def compare_amendments(found: Outputs) -> None:
    for day, statuses in found.truth.statuses.items():
        same_rows(found.statuses[day], statuses, f"amendments.csv as of {day}", "file")
    compare_clauses(found, amended=True)


@check
def parties_and_dates() -> None:
    found = usual()
    got, expected = (
        [entry | {"reference": reference} for reference, entry in indexes[found.truth.late].items()]
        for indexes in (found.indexes, found.truth.indexes)
    )
    same_rows(got, expected, "index.json", "reference", ["file", "counterparty", "effective"])


@check
def wording_and_pages() -> None:
    compare_clauses(usual(), amended=False)


@check
def amendments() -> None:
    compare_amendments(usual())


@check
def renewals() -> None:
    found = usual()
    rows = found.renewal_rows()
    same_rows(rows, found.truth.renewals, "renewals", "reference", COLUMNS[:-1], ordered=True)
    for row, expected in zip(rows, found.truth.renewals, strict=True):
        if row["reference"] not in found.truth.secret:
            equal(row["wording"], expected["wording"], f"renewals, wording of {row['reference']}")


@check
def secret_wording_withheld() -> None:
    found = usual()
    quotes = [(row["reference"], "its row of renewals", row["wording"]) for row in found.renewal_rows()]
    for index in found.indexes.values():
        for reference, entry in index.items():
            quotes += [(reference, f"its {kind} clause", clause["text"]) for kind, clause in entry["clauses"].items()]
    for reference, place, text in quotes:
        if reference in found.truth.secret:
            equal(text, "[withheld]", f"{reference}, {place}")
    withheld = {reference for reference, _, text in quotes if text == "[withheld]"}
    same_items(withheld, found.truth.secret, "contracts whose wording is withheld")


@edge_check
def faulty_amendment_rejected_whole() -> None:
    compare_amendments(outputs(edge=True))
