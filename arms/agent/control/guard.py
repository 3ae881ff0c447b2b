"""Decides each tool call, and writes the decision down before the call runs."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from arms.agent.control.policy import Policy, Ruling, text_of
from arms.agent.control.redaction import Redactor
from arms.agent.extension import Block, Extension
from prime_context.wire.records import ToolCall

FORMAT = 1

Confirm = Callable[[str], Awaitable[bool | None]]
"""Puts a question to the user. None is no answer."""
Decider = Literal["policy", "user", "nobody", "fault"]

REFUSALS: dict[Decider, str] = {
    "policy": "the policy denies this call",
    "user": "the user refused this call",
    "nobody": "this call needs the user's approval, and nobody is there to give it",
    "fault": "the policy could not be evaluated for this call",
}


class Guard(Extension):
    def __init__(
        self, policy: Policy, redactor: Redactor, ledger: Path, chain: Sequence[str], confirm: Confirm | None
    ) -> None:
        self._policy = policy
        self._redactor = redactor
        self._ledger = ledger
        self._chain = chain
        self._confirm = confirm

    async def tool_call(self, call: ToolCall) -> ToolCall | Block:
        text = call.arguments
        decider: Decider = "policy"
        try:
            text = text_of(call)
            ruling = await asyncio.to_thread(self._policy.judge, call)
        except Exception as error:  # whatever went wrong, the call is denied and the ledger says why
            ruling, decider = Ruling("deny", reason=str(error)), "fault"
        allowed = ruling.verdict == "allow"
        if ruling.verdict == "ask":
            answer = await self._confirm(self._question(call, text, ruling)) if self._confirm else None
            allowed, decider = answer is True, "nobody" if answer is None else "user"
        # If this raises the call is blocked, so nothing runs unrecorded.
        await asyncio.to_thread(self._record, call, text, ruling, allowed, decider)
        return call if allowed else Block(f"{REFUSALS[decider]}{_grounds(ruling)}.")

    def _question(self, call: ToolCall, text: str, ruling: Ruling) -> str:
        who = "A child agent" if len(self._chain) > 1 else "The agent"
        # A control character could hide a part of the call from the person who approves it.
        lines = ("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in text.split("\n"))
        return "\n".join([f"{who} wants to call {call.name!r}{_grounds(ruling)}:", *(f"  | {x}" for x in lines)])

    def _record(self, call: ToolCall, text: str, ruling: Ruling, allowed: bool, decider: Decider) -> None:
        entry = {
            "format": FORMAT,
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "agents": list(self._chain),
            "call_id": call.id,
            "tool": call.name,
            "text": self._redactor.redact(text),
            "rule": ruling.rule,
            "verdict": ruling.verdict,
            "reason": ruling.reason,
            "decided_by": decider,
            "allowed": allowed,
        }
        # One write to the end of the file, so that agents who share it do not mix their lines.
        with open(self._ledger, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as ledger:
            ledger.write(json.dumps(entry).encode() + b"\n")


def _grounds(ruling: Ruling) -> str:
    grounds = ": ".join(filter(None, [ruling.rule and f"rule `{ruling.rule}`", ruling.reason]))
    return f" ({grounds})" if grounds else ""
