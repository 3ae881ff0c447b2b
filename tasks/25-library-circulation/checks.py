"""Loads a hidden year once, and asks about every borrower and title."""

import json
from pathlib import Path
from typing import Any

from world import Snapshot

from kit import Case, check, edge_check, equal, expect, same_items, scenario

STRANGER = "P99999"

type Answers = dict[str, dict[str, Any]]


def interview(edge: bool) -> tuple[Answers, Snapshot]:
    with Case(edge=edge) as case:
        truth: Snapshot = case.truth
        questions = dict.fromkeys(["loans", "charges", "balance"], (*truth.balance, STRANGER))
        asked = {"as_of": str(truth.as_of), **questions, "holds": [int(title) for title in truth.holds]}
        case.shell("cp -r inputs data")
        case.write("ask_ledger.py", Path(__file__).with_name("ask.py").read_text())
        case.run("python ask_ledger.py", stdin=json.dumps(asked).encode(), timeout=180)
        return case.json("answers.json"), truth


@scenario
def usual() -> tuple[Answers, Snapshot]:
    return interview(edge=False)


def entries(answer: Any, what: str, kinds: tuple[str, ...] = ()) -> list[str]:
    expect(isinstance(answer, list), f"{what}: expected a list, got {answer!r}")
    return [json.dumps(entry, sort_keys=True) for entry in answer if not kinds or entry["kind"] in kinds]


def lists_agree(got: dict[str, Any], expected: dict[str, Any], method: str, kinds: tuple[str, ...] = ()) -> None:
    for patron, wanted in expected.items():
        if got[patron] != wanted:
            what = f"{method}({patron!r})"
            same_items(entries(got[patron], what, kinds), entries(wanted, what, kinds), what)


def holds_agree(answers: Answers, truth: Snapshot) -> None:
    for title, wanted in truth.holds.items():
        got, what = answers["holds"][title], f"holds({title}) as of {truth.as_of}"
        same_items(entries(got, what), entries(wanted, what), what)
        equal([hold["id"] for hold in got], [hold["id"] for hold in wanted], f"{what} order")


@check
def loans() -> None:
    answers, truth = usual()
    lists_agree(answers["loans"], truth.loans, "loans")


@check
def overdue_fines() -> None:
    answers, truth = usual()
    lists_agree(answers["charges"], truth.charges, "charges", ("overdue",))


@check
def lost_and_found() -> None:
    answers, truth = usual()
    lists_agree(answers["charges"], truth.charges, "charges", ("lost", "found"))


@check
def balances() -> None:
    answers, truth = usual()
    for patron, cents in truth.balance.items():
        equal(answers["balance"][patron], cents, f"balance({patron!r}) as of {truth.as_of}")
    for method in "loans", "charges", "balance":
        equal(answers[method][STRANGER], "KeyError", f"{method}() of an unknown patron")


@check
def holds() -> None:
    holds_agree(*usual())


@edge_check
def copy_lent_from_the_hold_shelf() -> None:
    answers, truth = interview(edge=True)
    holds_agree(answers, truth)
    lists_agree(answers["loans"], truth.loans, "loans")
