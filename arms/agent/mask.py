"""The simplest way to send less, as a control: blank all but the latest shell results."""

from dataclasses import replace

from arms.agent.extension import Extension
from arms.agent.session import Purpose
from prime_context.wire.messages import unbound
from prime_context.wire.records import Assistant, Message, ToolResult


class Mask(Extension):
    def __init__(self, keep: int) -> None:
        self._keep = keep

    async def context(self, messages: list[Message], purpose: Purpose) -> list[Message]:
        calls = (call for message in messages if isinstance(message, Assistant) for call in message.calls)
        shell = {call.id for call in calls if call.name in ("bash", "ipython")}
        results = [at for at, m in enumerate(messages) if isinstance(m, ToolResult) and m.call_id in shell]
        old = set(results[: max(len(results) - self._keep, 0)])
        intact = min(old, default=len(messages))
        later = enumerate(messages[intact:], intact)
        return messages[:intact] + [replace(m, text="[omitted]") if at in old else unbound(m) for at, m in later]
