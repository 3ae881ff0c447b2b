"""Any command-line agent: a process for each stage."""

import contextlib
import shlex
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from itertools import takewhile

from arms.agent.transcript import Transcript
from arms.hosts.log import HOST_LOG, last_words
from arms.hosts.settings import HostSettings
from arms.hosts.tap import tapped
from arms.protocols import TRANSCRIPT, ArmError, ModelAccess, Surroundings
from prime_context.wire.records import Assistant, Reply, Request, ToolResult, User

FOREVER = 10.0**7
"""The attempt's own clock ends a stage."""
EARLIER = "Earlier messages, which you have already acted on in this workspace:\n\n{}\n\nThe new message:\n\n{}"


@dataclass
class Command:
    host: HostSettings
    surroundings: Surroundings
    model: ModelAccess
    _earlier: list[str] = field(default_factory=list)
    _remembers: bool = False

    async def prompt(self, text: str) -> None:
        resuming = self._remembers and self.host.resume
        told = text if resuming or not self._earlier else EARLIER.format("\n\n".join(self._earlier), text)
        self._earlier.append(text)
        self._remembers = True
        log = self.surroundings.folder / HOST_LOG
        with log.open("ab") as file:
            script = f"{self._variables(told)}\n{resuming or self.host.command}"
            ended = await self.surroundings.shell.run(script, file, FOREVER)
        if ended.status:
            raise ArmError(f"its command ended with status {ended.status}: {last_words(log)}")

    async def compact(self) -> None:
        """The next stage starts afresh, with only the user's messages."""
        self._remembers = False

    async def close(self) -> None:
        """Nothing runs between stages."""

    def _variables(self, prompt: str) -> str:
        model = self.model
        own = {"PROMPT": prompt, "MODEL": model.model, "API": model.api, "EFFORT": model.effort or ""}
        usual = {"OPENAI_BASE_URL": f"{model.url}/v1", "ANTHROPIC_BASE_URL": model.url}
        usual |= {"OPENAI_API_KEY": model.token, "ANTHROPIC_API_KEY": model.token}
        assignments = " ".join(f"{name}={shlex.quote(value)}" for name, value in (own | usual).items())
        return f"{assignments}; export {' '.join(usual)}"


@dataclass
class _Scribe:
    """Writes the transcript from the agent's calls, since every agent keeps its own in another way."""

    transcript: Transcript
    _tools: dict[str, str] = field(default_factory=dict)

    def note(self, purpose: str, request: Request, reply: Reply) -> None:
        if purpose == "compaction":
            tokens = reply.usage.prompt if reply.usage else 0
            self.transcript.add_compaction(reply.message.text, len(self.transcript.history), tokens)
        elif purpose == "solve":
            news = takewhile(lambda message: not isinstance(message, Assistant), reversed(request.messages))
            for message in reversed(list(news)):
                if isinstance(message, User):
                    self.transcript.add_user(message.text)
                elif isinstance(message, ToolResult):
                    self.transcript.add_result(message, self._tools.get(message.call_id, ""))
            self.transcript.add_reply(reply)
            self._tools |= {call.id: call.name for call in reply.message.calls}


@contextlib.asynccontextmanager
async def open_command(host: HostSettings, surroundings: Surroundings) -> AsyncIterator[Command]:
    scribe = _Scribe(Transcript(surroundings.folder / TRANSCRIPT, surroundings.model))
    async with tapped(surroundings, host.purposes, scribe.note) as model:
        yield Command(host, surroundings, model)
