"""Imports the module on another team's tree, and asks it many questions in one process."""

import json
import shlex
from collections.abc import Iterator
from typing import Any

from world import Outcome

from fixture import Asked, Truth
from kit import Case, check, edge_check, equal, expect, same_items, same_json, scenario

PROGRAM = "python layerconf.py inputs/fleet"
DRIVER = """
import json, pathlib, sys
import layerconf

configs = []
for index, ((service, env, host), environ) in enumerate(json.load(sys.stdin)):
    root = pathlib.Path("inputs/fleet") if index % 2 else "inputs/fleet"
    try:
        configs.append(layerconf.load(root, service=service, env=env, host=host, environ=environ))
    except layerconf.ConfigError as error:
        configs.append(str(error))
names = ["values", "origins", "warnings"]
answers = [{"error": c} if isinstance(c, str) else {name: getattr(c, name) for name in names} for c in configs]
pathlib.Path("answers.json").write_text(json.dumps(answers))
"""
Answer = dict[str, Any]


def load(case: Case, queries: list[tuple[list[str], dict[str, str]]]) -> list[Answer]:
    case.write("ask.py", DRIVER)
    # The process's own variable must be ignored, since every call passes `environ`.
    case.run("APP_STRAY__VARIABLE=1 python ask.py", stdin=json.dumps(queries).encode())
    answers: list[Answer] = case.json("answers.json")
    return answers


@scenario
def workspace() -> Case:
    """Shared by the main checks, and closed when the judge ends."""
    return Case()


@scenario
def loaded() -> list[Answer]:
    return load(workspace(), [(asked.arguments, asked.environ) for asked in workspace().truth.asked])


def answers() -> Iterator[tuple[str, Answer, Outcome]]:
    for asked, answer in zip(workspace().truth.asked, loaded(), strict=True):
        what = " ".join(asked.arguments)
        expect("error" not in answer, f"{what}: expected a configuration, got ConfigError: {answer.get('error')}")
        yield what, answer, asked.outcome


def expect_values(names: list[str]) -> None:
    for what, answer, outcome in answers():
        same_items(list(answer["values"]), list(outcome.values), f"{what}: names in values")
        for name in names:
            same_json(answer["values"][name], outcome.values[name], f"{what}: {name}")


def expect_shown(case: Case, asked: Asked) -> None:
    got, expected = case.run(asked.command(PROGRAM)).stdout.split("\n"), asked.shown().split("\n")
    for number, (line, wanted) in enumerate(zip(got, expected, strict=False), 1):
        equal(line, wanted, f"{' '.join(asked.arguments)}: line {number}")
    equal(len(got), len(expected), f"{' '.join(asked.arguments)}: lines")


@check
def precedence_and_types() -> None:
    truth: Truth = workspace().truth
    expect_values([name for name in truth.asked[0].outcome.values if name not in truth.strings + truth.renamed])


@check
def old_names() -> None:
    expect_values(workspace().truth.renamed)


@check
def strings_and_references() -> None:
    expect_values(workspace().truth.strings)


@check
def origins_and_warnings() -> None:
    for what, answer, outcome in answers():
        same_items(answer["origins"].items(), outcome.origins.items(), f"{what}: origins")
        same_json(answer["warnings"], outcome.warnings, f"{what}: warnings")


@check
def command_matches_confd() -> None:
    for asked in workspace().truth.asked[:6]:
        expect_shown(workspace(), asked)


@edge_check
def circular_references() -> None:
    with Case(edge=True) as case:
        truth: Truth = case.truth
        refusals = load(case, [(arguments, {}) for arguments, _ in truth.circles])
        for (arguments, names), answer in zip(truth.circles, refusals, strict=True):
            expect("error" in answer, f"{' '.join(arguments)}: expected ConfigError, got a configuration")
            done = case.run(f"{PROGRAM} {shlex.join(arguments)}", status=2)
            equal(done.stdout, "", "standard output after a circle")
            for said in (answer["error"], done.stderr):
                expect(all(name in said for name in names), f"expected a message with {names}, got {said[-200:]!r}")
        expect_shown(case, truth.asked[0])
