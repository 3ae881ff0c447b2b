"""The agent: ask the model, run the tools that it calls, and go on until it calls none."""

import asyncio
import contextlib
import json
from collections.abc import Sequence

from arms.agent import compaction
from arms.agent.client import Client, Overflow
from arms.agent.extension import Block, Command, CommandError, Extension, Origin, Output, ToolError, Wake
from arms.agent.session import Front, Session
from arms.agent.transcript import Transcript
from prime_context.wire.records import Assistant, Reply, ToolCall, ToolResult

SYSTEM_PROMPT = """\
You are a software engineer working in a Linux container through a bash tool. Do what the user asks, completely, \
without asking questions: nobody can answer until you have finished.

Look at the files and data before you rely on them, and keep what you print to what you need. Run what you write, and \
mend what is wrong. When the work is done, reply without a tool call, saying briefly what you did and anything that \
the user should know."""
CUT_OFF = "<cut_off>Your reply was cut off at the output limit. Carry on, in smaller steps.</cut_off>"
CARRY_ON = Wake("carry_on", "<carry_on>Carry on from where you stopped.</carry_on>")


class Agent:
    def __init__(
        self,
        client: Client,
        transcript: Transcript,
        extensions: Sequence[Extension],
        system: str,
        front: Front | None = None,
        parents: Sequence[str] = (),
    ) -> None:
        self.session = session = Session(client, transcript, front or Front(), parents)
        self.final: Assistant | None = None
        """The reply that ended the latest run, unless it was stopped."""
        self._extensions = session.extensions = extensions
        self._system = session.system_prompt = system
        for extension in extensions:
            extension.attach(session)
        self._tools = {tool.definition.name: tool for extension in extensions for tool in extension.tools()}
        session.tools = [tool.definition for tool in self._tools.values()]
        self.commands: dict[str, Command] = {"/compact": self._compact_now, "/continue": self._carry_on}
        self.commands |= {name: run for extension in extensions for name, run in extension.commands().items()}

    async def prompt(self, text: str) -> None:
        """Take a user's message or command, and return when the agent is idle."""
        name, rest = [*text.split(None, 1), "", ""][:2]
        if name not in self.commands:
            await self.run(text)
        elif said := await self.commands[name](await self.session.admit(rest.strip())):
            self.session.front.say(said)
        while (wake := await self._next_wake()) and await self.session.front.wait(wake.delay):
            await self.run(wake)

    async def run(self, cause: str | Wake) -> None:
        """Work on one message until the model has nothing more to do, or the session is stopped."""
        self.final, self.session.stopped = None, False
        self.session.work = asyncio.create_task(self._work(cause))
        try:
            await self.session.work
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
        finally:
            self.session.work = None
            self.session.transcript.settle()
            for extension in self._extensions:
                await extension.agent_end(self.final)

    async def compact(self) -> None:
        """Summarise the whole history. Asked for between prompts, it has no work in hand to keep."""
        await compaction.compact(self.session, len(self.session.transcript.history))

    async def close(self) -> None:
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(self.session.client.close)
            for extension in reversed(self._extensions):
                stack.push_async_callback(extension.close)

    async def _work(self, cause: str | Wake) -> None:
        session, system = self.session, self._system
        origin: Origin = "user" if isinstance(cause, str) else "wake"
        text = await session.admit(cause if isinstance(cause, str) else cause.text)
        for extension in self._extensions:
            system = await extension.before_agent_start(system, origin)
        session.system_prompt = system
        if isinstance(cause, str):
            session.transcript.add_user(text)
        else:
            session.transcript.add_hidden(cause.kind, text)
        for extension in self._extensions:
            await extension.agent_start(origin)
        while not self.final:
            await self._turn()

    async def _turn(self) -> None:
        """One reply and its tool calls."""
        transcript, reply = self.session.transcript, await self._solve()
        transcript.add_reply(reply)
        results = []
        for call in reply.message.calls:
            output = await self._execute(call)
            results.append(ToolResult(call.id, output.text, output.is_error, output.images))
            transcript.add_result(results[-1], call.name)
        if reply.stop == "length":
            transcript.add_hidden("cut_off", CUT_OFF)
        elif not results:
            self.final = reply.message
        for extension in self._extensions:
            await extension.turn_end(reply, results)

    async def _solve(self) -> Reply:
        session, window = self.session, self.session.client.window
        if not compaction.is_due(compaction.tokens(session.transcript), window):
            with contextlib.suppress(Overflow):
                return await session.request(session.transcript.history, "solve")
        await compaction.compact(session, compaction.cut_point(session.transcript.history, window))
        return await session.request(session.transcript.history, "solve")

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
            output = await self._call(call)
        except ToolError as error:
            output = Output(str(error), is_error=True)
        for extension in self._extensions:
            output = await extension.tool_result(call, output)
        return output

    async def _call(self, call: ToolCall) -> Output:
        if call.name not in self._tools:
            raise ToolError(f"There is no tool {call.name!r}. The tools are: {', '.join(self._tools)}.")
        try:
            arguments = json.loads(call.arguments or "{}")
        except ValueError as error:
            raise ToolError(f"The arguments are not valid JSON: {error}") from error
        if not isinstance(arguments, dict):
            raise ToolError("The arguments must be a JSON object.")
        return await self._tools[call.name].run(arguments)

    async def _next_wake(self) -> Wake | None:
        for extension in self._extensions:
            if wake := await extension.wake():
                return wake
        return None

    async def _compact_now(self, _: str) -> str:
        if not self.session.transcript.history:
            raise CommandError("there is nothing to compact yet")
        await self.compact()
        return "Compacted."

    async def _carry_on(self, _: str) -> str:
        if not self.session.transcript.history:
            raise CommandError("there is nothing to continue yet")
        await self.run(CARRY_ON)
        return ""
