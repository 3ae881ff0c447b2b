"""How the harness runs a task's code: `fixture`, `serve`, `names` or `judge`."""

import contextlib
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
            shutil.copytree(TASK / "given", out, symlinks=True, dirs_exist_ok=True)
        if (papers := TASK / "papers" / str(stage)).is_dir():
            shutil.copytree(papers, out / "inputs", dirs_exist_ok=True)
        out.with_suffix(".truth").write_bytes(pickle.dumps(generate(out, seed, stage, edge)))


def serve(name: str, seed: int, port: int) -> None:
    """Return once the service listens, leaving it to run."""
    service = Service(getattr(importlib.import_module("service"), name)(seed, False), port)
    if not os.fork():
        service.serve()


def judge() -> None:
    """Each judgement gets a process of its own, so that none sees what another imported, cached or was told."""
    harness_link.connect()
    before = traces()
    while True:
        only = harness_link.hear_order()
        if not (child := os.fork()):
            try:
                harness_link.ask("verdict", **verdict.run_checks(only))
            except BaseException as error:
                complain(error)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        harness_link.say("ended", as_new=traces() == before)


def traces() -> set[object]:
    """The container's processes, and all that can be written in it but the log."""
    found: set[object] = {name for name in os.listdir("/proc") if name.isdigit()}
    for root in ("/workspace", "/tmp", "/dev/shm"):
        for folder, _, files in os.walk(root):
            paths = {folder, *(f"{folder}/{name}" for name in files)} - {"/tmp/log"}
            # A process that the checks left may remove a file meanwhile; it is then in the set itself.
            with contextlib.suppress(OSError):
                found |= {(path, os.lstat(path).st_ctime_ns) for path in paths}
    return found


def complain(error: BaseException) -> None:
    traceback.print_exc()
    print(verdict.describe(error), file=sys.stderr, flush=True)


def main(command: str, *words: str) -> None:
    try:
        if command == "fixture":
            fixture(int(words[0]), words[1] == "1", int(words[2]))
        elif command == "serve":
            serve(words[0], int(words[1]), int(words[2]))
        elif command == "names":
            print(*verdict.load_checks())
        else:
            judge()
    except Exception as error:
        complain(error)
        sys.exit(1)


main(*sys.argv[1:])
