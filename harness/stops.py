"""Why an attempt ended early. A stop is only a fact: `harness.attempt.outcome` decides what it counts as."""

from dataclasses import dataclass
from typing import Literal

Cause = Literal[
    "arm",  # It crashed, or left a workspace that cannot be used.
    "model",  # It refused, or a script could not go on.
    "time",
    "cap",  # On the attempt's money, tokens or calls.
    "provider",
    "stall",  # The provider fell silent in a call that outlasted the attempt.
    "broken_stream",  # A reply broke off after an outside agent had part of it, and the agent did not ask again.
    "treatment",  # The arm's requests lacked what was expected of them.
    "container",  # It died or froze.
    "harness",  # The machine, a task's own code or the gateway failed.
    "budget",  # The run's.
    "interruption",
]
FOUND_AT_THE_END: tuple[Cause, ...] = ("stall", "broken_stream", "treatment")
"""What the gateway may see only after the agent has ended, and that can still change the outcome."""


@dataclass(frozen=True)
class Stop:
    cause: Cause
    reason: str
