"""Reads what a verifier wrote, and decides what counts as a pass."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import FiniteFloat, TypeAdapter

from harness.sandbox.container import Container
from harness.tasks.harbor.environment import VERIFIER_LOGS, last_words
from harness.tasks.judgement import CheckResult, Judgement

Rewards = Mapping[str, float]
JSON, TEXT = f"{VERIFIER_LOGS}/reward.json", f"{VERIFIER_LOGS}/reward.txt"
_NAMED, _SINGLE = TypeAdapter(dict[str, FiniteFloat]), TypeAdapter(FiniteFloat)


@dataclass(frozen=True)
class Score:
    """Of one step."""

    rewards: Rewards | None
    note: str = ""
    """The end of what the verifier printed, or why there is no reward."""

    @property
    def full(self) -> bool:
        """`reward` must be 1 or, if there is none of that name, all the rewards."""
        if not self.rewards:
            return False
        return self.rewards.get("reward", min(self.rewards.values())) >= 1

    def reaches(self, least: Rewards) -> bool:
        rewards = self.rewards
        return rewards is not None and all(rewards.get(name, -math.inf) >= value for name, value in least.items())

    def __str__(self) -> str:
        named = ", ".join(f"{name} {value:g}" for name, value in (self.rewards or {}).items()) or "no reward"
        return named if self.full or not self.note else f"{named}: {self.note}"


async def read_score(container: Container, printed: str) -> Score:
    for path in (JSON, TEXT):
        ended, text = await container.capture(f"[ -f {path} ] && cat {path}")
        if ended.status:
            continue
        try:
            rewards = _NAMED.validate_json(text) if path == JSON else {"reward": _SINGLE.validate_python(text.strip())}
        except ValueError:
            return Score(None, f"{path} must hold finite numbers, and has `{last_words(text, 80)}`")
        return Score(rewards, last_words(printed))
    return Score(None, f"the verifier wrote no reward file; {last_words(printed) or 'it printed nothing'}")


def overall(scores: Sequence[Score], strategy: str) -> Rewards | None:
    """As Harbor gives them: the last step's, or the means over the steps that have any."""
    if strategy == "final":
        return scores[-1].rewards
    given = [score.rewards for score in scores if score.rewards is not None]
    names = dict.fromkeys(name for rewards in given for name in rewards)
    return {name: sum(rewards.get(name, 0) for rewards in given) / len(given) for name in names} or None


def judgement(names: Sequence[str], scores: Sequence[Score], strategy: str) -> Judgement:
    """A check for each step that counts. One that was not reached has failed."""
    unreached = [Score(None, f"the step {names[len(scores) - 1]} ended the attempt")] * (len(names) - len(scores))
    checks = [
        CheckResult(name=name, kind="main", passed=score.full, detail=str(score))
        for name, score in zip(names, [*scores, *unreached], strict=True)
    ]
    rewarded = any(score.rewards is not None for score in scores)
    return Judgement(checks=checks[-1:] if strategy == "final" else checks, started=rewarded, parsed=rewarded)
