"""Control: a policy file allows, asks about or denies each tool call, and redacts what comes back."""

from collections.abc import Sequence
from pathlib import Path

from arms.agent.control.guard import Confirm, Guard
from arms.agent.control.policy import Policy, load_policy
from arms.agent.control.redaction import Redactor
from arms.agent.extension import Extension

__all__ = ["LEDGER", "Confirm", "Policy", "control", "load_policy"]

LEDGER = "decisions.jsonl"


def control(
    policy: Policy, ledger: Path, chain: Sequence[str], confirm: Confirm | None = None
) -> tuple[Extension, Extension]:
    """The extension to load first, which sees results before any other, and the one to load last, which sees calls
    as they will run. `chain` holds the ids of the agent's parents, outermost first, and then its own."""
    redactor = Redactor(policy.redact)
    return redactor, Guard(policy, redactor, ledger, chain, confirm)
