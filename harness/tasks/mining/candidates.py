"""Picks the commits that are worth running: those that change both tests and source."""

from collections import Counter
from dataclasses import dataclass, field, replace

from harness.tasks.mining.history import Commit, History
from harness.tasks.repository.layout import Layout


@dataclass(frozen=True)
class Candidate:
    commit: Commit
    tests: list[str]
    sources: list[str]
    submodules: list[str]
    """Each holds the paths that the commit changes."""

    @property
    def parent(self) -> str:
        return self.commit.parents[0]


@dataclass
class Selection:
    candidates: list[Candidate] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)
    """How many commits are no candidates, by the reason."""


def select(history: History, layout: Layout, count: int) -> Selection:
    selection = Selection()
    for commit in history.commits(f"--max-count={count}", history.head):
        found = _consider(history, layout, commit)
        if isinstance(found, Candidate):
            selection.candidates.append(found)
        else:
            selection.passed_over[found] += 1
    return selection


def _consider(history: History, layout: Layout, commit: Commit) -> Candidate | str:
    if not commit.parents:
        return "with no parent"
    changed = history.changed(commit)
    tests, sources = list(filter(layout.is_test, changed)), list(filter(layout.is_source, changed))
    if not tests:
        return "changing no test"
    if not sources:
        return "changing no source"
    if len(commit.parents) > 1:
        # A branch may add its tests in one commit and the code in another. Only then is its merge the task.
        merged = history.commits("--no-merges", "--reverse", f"{commit.parents[0]}..{commit.id}")
        if any(isinstance(_consider(history, layout, each), Candidate) for each in merged):
            return "merging other candidates"
        commit = replace(commit, message="\n\n".join(each.message.strip() for each in merged) or commit.message)
    return Candidate(commit, tests, sources, [path for path, submodule in changed.items() if submodule])
