"""Replays logs with the engine's mechanisms switched on one after another, to show what each adds.

python benchmarks/scripts/engine_shares.py PATH...
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

from harness.replay.policies import BASELINE, ENGINE, Policy, standard
from harness.replay.totals import Totals, find_logs
from prime_context import Config
from prime_context.views.choice import Choice
from prime_context.views.delta import Delta

# The product has no switch for these, so each is turned off by making its method do nothing.
MECHANISMS = {
    "exact repeats": (Choice, "_repeat"),
    "runs already visible": (Delta, "compare"),
    "thinned line numbers": (Delta, "thin"),
    "file names once": (Delta, "group"),
    "capsules": (Choice, "_capsule"),
}


@contextmanager
def engine_without(names: list[str]) -> Iterator[Policy]:
    with standard(Config())[ENGINE]() as policy, ExitStack() as stack:
        for name in names:
            stack.enter_context(mock.patch.object(*MECHANISMS[name], lambda *_: None))
        yield policy


def main() -> None:
    logs, names, before = find_logs([Path(path) for path in sys.argv[1:]]), list(MECHANISMS), 0.0
    for count, step in enumerate(["tool, policy, unpadded numbers", *names]):
        totals = Totals({BASELINE: standard(Config())[BASELINE], ENGINE: partial(engine_without, names[count:])}, 0)
        for log in logs:
            totals.add(log)
        change = totals.report()["policies"][ENGINE]["bill_change"]
        print(f"{step:32} {change - before:+6.2f} points, to {change:+6.2f}%", flush=True)
        before = change


if __name__ == "__main__":
    main()
