"""How the harness runs a task's code: `fixture`, `serve`, `names` or `judge`."""

import importlib
import os
import pickle
import shutil
import sys
import traceback
from pathlib import Path

from kit import harness_link, verdict
from kit.web import Service

TASK = Path(__file__).parents[1]


def fixture(seed: int, edge: bool, stages: int) -> None:
    generate = importlib.import_module("fixture").generate
    for stage in range(1, stages + 1):
        out = Path(f"/workspace/{stage}")
        (out / "inputs").mkdir(parents=True)
        if stage == 1 and (TASK / "given").is_dir():
            shutil.copytree(TASK / "given", out, dirs_exist_ok=True)
        if (papers := TASK / "papers" / str(stage)).is_dir():
            shutil.copytree(papers, out / "inputs", dirs_exist_ok=True)
        out.with_suffix(".truth").write_bytes(pickle.dumps(generate(out, seed, stage, edge)))


def serve(name: str, seed: int, port: int) -> None:
    """Return once the service listens, leaving it to run."""
    service = Service(getattr(importlib.import_module("service"), name)(seed, False), port)
    if not os.fork():
        service.serve()


def judge(only: list[str]) -> None:
    harness_link.connect()
    harness_link.ask("verdict", **verdict.run_checks(only))


def main(command: str, *words: str) -> None:
    try:
        if command == "fixture":
            fixture(int(words[0]), words[1] == "1", int(words[2]))
        elif command == "serve":
            serve(words[0], int(words[1]), int(words[2]))
        elif command == "names":
            print(*verdict.load_checks())
        else:
            judge(list(words))
    except Exception as error:
        traceback.print_exc()
        sys.exit(verdict.describe(error))


main(*sys.argv[1:])
