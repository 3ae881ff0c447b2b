"""The simplest way to send less, as a control: blank all but the latest shell results."""

from collections.abc import Container
from dataclasses import replace

from arms.agent.extension import Extension
from arms.agent.session import Purpose
from prime_context.wire.messages import unbound
from prime_context.wire.records import Assistant, Message, ToolResult


class Mask(Extension):
    def __init__(self, keep: int) -> None:
        self._keep = keep

    async def context(self, messages: list[Message], purpose: Purpose) -> list[Message]:
        return masked(messages, self._keep, ("bash", "ipython"))


def masked(messages: list[Message], keep: int, tools: Container[str] | None = None) -> list[Message]:
    """With all but the last `keep` results blanked. If `tools` are named, only their results count."""
    results = [(at, m.call_id) for at, m in enumerate(messages) if isinstance(m, ToolResult)]
    if tools is not None:
        ids = {call.id for m in messages if isinstance(m, Assistant) for call in m.calls if call.name in tools}
        results = [(at, call_id) for at, call_id in results if call_id in ids]
    old = {at for at, _ in results[: max(len(results) - keep, 0)]}
    intact = min(old, default=len(messages))
    later = enumerate(messages[intact:], intact)
    return messages[:intact] + [replace(m, text="[omitted]") if at in old else unbound(m) for at, m in later]
