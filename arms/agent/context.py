"""prime_context as an extension of the built-in agent."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from arms.agent.extension import AgentTool, Extension, Output, Purpose, ToolError
from prime_context import Config, Engine, RecoveryError
from prime_context.wire.records import Json, Message, ToolCall


class ContextEngine(Extension):
    """The engine works in a thread, so that its time is charged to its own attempt alone."""

    def __init__(self, conversation_id: str, home: Path, config: Config) -> None:
        self._engine = Engine(conversation_id, home=home, config=config)

    def tools(self) -> Sequence[AgentTool]:
        return [AgentTool(self._engine.tool, self._recover)]

    async def tool_result(self, call: ToolCall, output: Output) -> Output:
        if output.complete:
            await asyncio.to_thread(self._engine.observe, call.id, output.complete)
        return output

    async def context(self, messages: list[Message], purpose: Purpose) -> list[Message]:
        return await asyncio.to_thread(self._engine.view, messages)

    async def _recover(self, arguments: Json) -> Output:
        try:
            return Output(await asyncio.to_thread(self._engine.recover, arguments))
        except RecoveryError as error:
            raise ToolError(str(error)) from error
