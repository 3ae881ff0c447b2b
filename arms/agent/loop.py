"""The agent: ask the model, run the tools that it calls, and go on until it calls none."""

import json
from collections.abc import Sequence

from arms.agent import compaction
from arms.agent.client import Client, ModelError, Overflow
from arms.agent.extension import Block, Extension, Origin, Output, Purpose, ToolError
from arms.agent.transcript import Transcript
from prime_context.wire.records import Message, Reply, System, ToolCall, ToolResult, User

SYSTEM_PROMPT = """\
You are a software engineer working in a Linux container through a bash tool. Do what the user asks, completely, \
without asking questions: nobody can answer until you have finished.

Look at the files and data before you rely on them, and keep what you print to what you need. Run what you write, and \
mend what is wrong. When the work is done, reply without a tool call, saying briefly what you did and anything that \
the user should know."""
CUT_OFF = "Your reply was cut off at the output limit. Carry on, in smaller steps."


class Agent:
    def __init__(self, client: Client, transcript: Transcript, extensions: Sequence[Extension], system: str) -> None:
        self._client = client
        self._transcript = transcript
        self._extensions = extensions
        self._base_system = self._system = system
        self._tools = {tool.definition.name: tool for extension in extensions for tool in extension.tools()}
        self._commands = {name: run for extension in extensions for name, run in extension.commands().items()}
        # The last request and its reply, as tokens and as a number of messages.
        self._measured = (0, 0)

    async def prompt(self, text: str, origin: Origin = "user") -> None:
        name, _, rest = text.partition(" ")
        if name in self._commands:
            await self._commands[name](rest, self._transcript)
            return
        self._system = self._base_system
        for extension in self._extensions:
            self._system = await extension.before_agent_start(self._system, origin)
        self._transcript.add_user(text)
        while await self._turn():
            pass

    async def compact(self) -> None:
        """Summarise the whole history. Asked for between prompts, it has no work in hand to keep."""
        await self._compact(len(self._transcript.history))

    async def close(self) -> None:
        for extension in self._extensions:
            extension.close()
        await self._client.close()

    async def _turn(self) -> bool:
        """One reply and its tool calls. Returns whether the model has more to do."""
        reply = await self._solve()
        self._transcript.add_reply(reply)
        self._measured = (reply.usage.total, len(self._transcript.history)) if reply.usage else (0, 0)
        results = []
        for call in reply.message.calls:
            output = await self._execute(call)
            results.append(ToolResult(call.id, output.text, output.is_error))
            self._transcript.add_result(results[-1], call.name)
        if reply.stop == "length":
            self._transcript.add_hidden("cut_off", CUT_OFF)
        for extension in self._extensions:
            await extension.turn_end(reply.message, results, self._transcript)
        return bool(results) or reply.stop == "length"

    async def _solve(self) -> Reply:
        if not compaction.is_due(self._tokens(), self._client.window):
            try:
                return await self._ask(self._transcript.history, "solve")
            except Overflow:
                pass
        await self._compact(compaction.cut_point(self._transcript.history, self._client.window))
        return await self._ask(self._transcript.history, "solve")

    async def _compact(self, cut: int) -> None:
        # The same prompt, tools and history as before, so that the provider's cache serves this request too.
        request = [*self._transcript.history[:cut], User(compaction.INSTRUCTION)]
        said = (await self._ask(request, "compaction")).message
        if said.calls:
            said = (await self._ask(request, "compaction", allow_calls=False)).message
        if not said.text.strip():
            raise ModelError("the model gave no summary to compact with")
        self._transcript.add_compaction(said.text, cut, self._tokens())
        self._measured = (0, 0)

    def _tokens(self) -> int:
        tokens, count = self._measured
        return tokens + compaction.estimate(self._transcript.history[count:])

    async def _ask(self, history: Sequence[Message], purpose: Purpose, allow_calls: bool = True) -> Reply:
        messages: list[Message] = [System(self._system), *history]
        for extension in self._extensions:
            messages = await extension.context(messages, purpose)
        tools = [tool.definition for tool in self._tools.values()]
        return await self._client.complete(messages, tools, purpose, allow_calls)

    async def _execute(self, call: ToolCall) -> Output:
        for extension in self._extensions:
            try:
                decision = await extension.tool_call(call)
            except Exception as error:  # a guard that breaks must not let the call through
                decision = Block(f"{type(extension).__name__} failed: {error}")
            if isinstance(decision, Block):
                return Output(f"Blocked: {decision.reason}", is_error=True)
            call = decision
        try:
            output = await self._run(call)
        except ToolError as error:
            output = Output(str(error), is_error=True)
        for extension in self._extensions:
            output = await extension.tool_result(call, output)
        return output

    async def _run(self, call: ToolCall) -> Output:
        if call.name not in self._tools:
            raise ToolError(f"There is no tool {call.name!r}. The tools are: {', '.join(self._tools)}.")
        try:
            arguments = json.loads(call.arguments or "{}")
        except ValueError as error:
            raise ToolError(f"The arguments are not valid JSON: {error}") from error
        if not isinstance(arguments, dict):
            raise ToolError("The arguments must be a JSON object.")
        return await self._tools[call.name].run(arguments)
