"""Calls the library as the office would, on a hidden week: first with no recall, and then with one."""

import json
from typing import Any

from kit import Case, check, edge_check, equal, expect, same_json, scenario

Answers = dict[str, Any]
# Each method has its own try, so that one failure does not cost the checks of the others.
CALLER = """
import json, sys
from datetime import date
from canteen import Kitchen

days, recipes, references = json.load(sys.stdin)
kitchen = Kitchen("this week")

def daily(method):
    return {day: method(date.fromisoformat(day)) for day in reversed(days)}

calls = {
    "picks": lambda: kitchen.picks(),
    "allergens": lambda: daily(lambda day: {recipe: kitchen.allergens(recipe, day) for recipe in recipes}),
    "needs": lambda: daily(kitchen.needs),
    "servings": lambda: daily(kitchen.servings),
    "picks again": lambda: kitchen.picks(),
    "trace": lambda: {reference: kitchen.trace(reference) for reference in references},
    "unknown trace": lambda: kitchen.trace("RC-0"),
}
answers = {}
for name, call in calls.items():
    try:
        answers[name] = json.loads(json.dumps(call()))
    except Exception as error:
        answers[name] = f"{'KeyError' if isinstance(error, KeyError) else type(error).__name__}: {error}"
with open("answers.json", "w") as file:
    json.dump(answers, file)
"""


def ask(case: Case) -> tuple[Answers, Answers]:
    labels = case.truth["allergens"]
    questions = [list(labels), list(labels[min(labels)]), list(case.truth.get("trace", []))]
    case.write("office.py", CALLER)
    case.shell("mkdir -p 'this week' && cp -rn inputs/. 'this week' && chmod -R u+w 'this week'")
    case.run("python office.py", stdin=json.dumps(questions).encode(), timeout=180)
    return case.json("answers.json"), case.truth


@scenario
def ordinary_week() -> tuple[Answers, Answers]:
    with Case(stage=1) as case:
        return ask(case)


@scenario
def recall_week() -> tuple[Answers, Answers]:
    with Case() as case:
        return ask(case)


def agree(week: tuple[Answers, Answers], *methods: str) -> None:
    answers, truth = week
    for method in methods:
        expect(not isinstance(answers[method], str), f"{method}: expected an answer, got {answers[method]}")
        same_json(answers[method], truth[method.removesuffix(" again")], method)


@check
def allergens() -> None:
    agree(ordinary_week(), "allergens")


@check
def servings() -> None:
    agree(ordinary_week(), "servings")


@check
def quantities_and_stock() -> None:
    agree(ordinary_week(), "needs", "picks", "picks again")


@check
def plan_after_recall() -> None:
    agree(recall_week(), "allergens", "servings", "needs", "picks")


@check
def recall_traced() -> None:
    agree(recall_week(), "trace")
    equal(str(recall_week()[0]["unknown trace"]).partition(":")[0], "KeyError", "trace of an unknown reference")


@edge_check
def missing_specification() -> None:
    with Case(edge=True) as case:
        agree(ask(case), "allergens", "servings", "needs")
