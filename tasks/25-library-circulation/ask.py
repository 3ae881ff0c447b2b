"""Runs beside the candidate's package: loads a ledger and saves its answers, or what a method raised."""

import importlib
import json
import sys
from datetime import date
from typing import Any


def main() -> None:
    questions = json.load(sys.stdin)
    ledger = importlib.import_module("circulation").load("data", date.fromisoformat(questions.pop("as_of")))

    def answer(method: str, key: object) -> Any:
        try:
            return getattr(ledger, method)(key)
        except KeyError:
            return "KeyError"
        except Exception as error:
            return repr(error)

    answers = {method: {key: answer(method, key) for key in keys} for method, keys in questions.items()}
    with open("answers.json", "w") as file:
        json.dump(answers, file, default=str)


main()
