"""Builds an index from a copy of the sources, removes the copy, and questions the index from another process."""

import json
from typing import Any

from kit import Case, check, close, edge_check, equal, same_items, same_rows, scenario

type Json = dict[str, Any]
type Outcome = tuple[Json, Json]

BUILD = """
mkdir sources && cp inputs/* sources/ &&
python -c 'import notefind; notefind.build("sources", "notes.idx")' && rm -rf sources
"""
# A call that raises fails only the checks that look at its answer.
ASK = """
import json, sys
import notefind

index = notefind.Index("notes.idx")
answers = {}
for call in json.load(sys.stdin):
    try:
        answers[call] = {"value": list(eval("index." + call))}
    except Exception as error:
        answers[call] = {"error": repr(error)}
with open("answers.json", "w") as file:
    json.dump(answers, file)
"""


def everything(query: str) -> str:
    return f"search({query!r}, limit=None, collapse=False)"


def collapsed(query: str) -> list[str]:
    return [f"search({query!r}, limit=None)", f"search({query!r})"]


def question(case: Case) -> Outcome:
    truth = case.truth
    calls = ["notes()", *map(everything, truth["words"] | truth.get("operators", {}))]
    if "groups" in truth:
        calls += ["duplicates()", *(call for query in truth["words"] for call in collapsed(query))]
    case.run(BUILD.strip(), timeout=180)
    case.write("ask.py", ASK)
    case.run("python ask.py", stdin=json.dumps(calls).encode(), timeout=90)
    return case.json("answers.json"), truth


@scenario
def workspace() -> Case:
    """Open until the judge ends, so that the second index replaces the first."""
    return Case(stage=1)


@scenario
def leaflet_alone() -> Outcome:
    return question(workspace())


@scenario
def with_org() -> Outcome:
    workspace().advance(2)
    return question(workspace())


def answer(answers: Json, call: str) -> list[Any]:
    equal(answers[call].get("error"), None, f"{call}: exception")
    return list(answers[call]["value"])


def same_hits(answers: Json, call: str, expected: list[Json]) -> None:
    got = answer(answers, call)
    same_items((hit["id"] for hit in got), (hit["id"] for hit in expected), f"{call}: ids")
    for place, (hit, wanted) in enumerate(zip(got, expected, strict=True), 1):
        close(hit["score"], wanted["score"], 0.0001, f"{call}: score of result {place}")
        for name in sorted(wanted.keys() - {"score"}):
            equal(hit.get(name), wanted[name], f"{call}: {name} of result {place}")


def same_notes(answers: Json, truth: Json) -> None:
    same_rows(answer(answers, "notes()"), truth["notes"], "notes()", key="id")


def same_searches(answers: Json, searches: Json) -> None:
    for query, hits in searches.items():
        same_hits(answers, everything(query), hits)


def same_groups(answers: Json, truth: Json) -> None:
    same_items(map(tuple, answer(answers, "duplicates()")), map(tuple, truth["groups"]), "duplicates()")
    group_of = {uid: group[0] for group in truth["groups"] for uid in group}
    for query, hits in truth["words"].items():
        by_group: dict[str, list[Json]] = {}
        for hit in hits:
            by_group.setdefault(group_of.get(hit["id"], hit["id"]), []).append(hit)
        expected = [best | {"similar": sorted(hit["id"] for hit in rest)} for best, *rest in by_group.values()]
        unlimited, limited = collapsed(query)
        same_hits(answers, unlimited, expected)
        same_hits(answers, limited, expected[:10])
        same_hits(answers, everything(query), [hit | {"similar": []} for hit in hits])


@check
def leaflet_notes() -> None:
    same_notes(*leaflet_alone())


@check
def ranking() -> None:
    answers, truth = leaflet_alone()
    same_searches(answers, truth["words"])


@check
def query_language() -> None:
    answers, truth = leaflet_alone()
    same_searches(answers, truth["operators"])


@check
def org_notes() -> None:
    answers, truth = with_org()
    same_notes(answers, truth)
    same_searches(answers, truth["words"])


@check
def near_duplicates() -> None:
    same_groups(*with_org())


@edge_check
def notes_without_shingles() -> None:
    with Case(edge=True) as case:
        answers, truth = question(case)
    same_notes(answers, truth)
    same_groups(answers, truth)
