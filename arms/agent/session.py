"""What the loop and the extensions of one conversation share."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from arms.agent.client import Client, ModelError
from arms.agent.transcript import Transcript
from arms.protocols import ModelAccess
from prime_context.advice.calls import CUT_SHORT
from prime_context.wire.records import Message, Reply, System, Tool

Purpose = Literal["solve", "compaction", "branch_summary"]


@dataclass(frozen=True)
class KernelFunction:
    """A function that code in the `ipython` tool can await. It takes and returns text, and may raise `ToolError`."""

    name: str
    parameters: tuple[str, ...]
    description: str
    run: Callable[..., Awaitable[str]]


class Hooks(Protocol):
    """The hooks of `Extension` that are called through the session."""

    def kernel_functions(self) -> Sequence[KernelFunction]: ...
    async def incoming(self, text: str) -> str: ...
    async def context(self, messages: list[Message], purpose: Purpose) -> list[Message]: ...
    async def replied(self, reply: Reply, purpose: str) -> None: ...
    async def moved(self) -> None: ...


@dataclass(frozen=True)
class OtherModel:
    """A model for a side call. A field that is None takes the value of the agent's own model."""

    name: str | None = None
    provider: str | None = None
    base_url: str | None = None
    key: str | None = None


async def _sleep(seconds: float) -> bool:
    await asyncio.sleep(seconds)
    return True


@dataclass(frozen=True)
class Front:
    """How the agent talks to its user. The defaults suit a benchmark, where there is none."""

    say: Callable[[str], None] = lambda _: None
    confirm: Callable[[str], Awaitable[bool | None]] | None = None
    """Asks a person. None, as the function or as its answer, means that nobody can answer."""
    wait: Callable[[float], Awaitable[bool]] = _sleep
    """Lets seconds pass. Returns False as soon as the user has something to say."""
    access_to: Callable[[OtherModel], Awaitable[ModelAccess]] | None = None
    """Opens the gateway to another model, under the same cap."""


class Session:
    def __init__(self, client: Client, transcript: Transcript, front: Front, parents: Sequence[str]) -> None:
        self.client = client
        self.transcript = transcript
        self.front = front
        self.chain = (*parents, transcript.id)
        """The ids of the agents that started this one, outermost first, and then its own."""
        self.extensions: Sequence[Hooks] = ()
        self.tools: list[Tool] = []
        self.system_prompt = ""
        self.work: asyncio.Task[None] | None = None
        self.stopped = False
        """Whether `stop` ended the latest run, even just as it had finished."""

    def stop(self) -> None:
        """End the run under way, if there is one. The agent then goes idle."""
        if self.work and not self.work.cancelling():
            self.stopped = self.work.cancel()

    async def admit(self, text: str) -> str:
        """Text from outside the conversation, as it may be stored."""
        for extension in self.extensions:
            text = await extension.incoming(text)
        return text

    async def add_hidden(self, kind: str, text: str) -> None:
        """A message that the model sees and the user does not. Never between a call and its result."""
        self.transcript.add_hidden(kind, await self.admit(text))

    async def request(self, history: Sequence[Message], purpose: Purpose, allow_calls: bool = True) -> Reply:
        """Call the model with the conversation's system prompt and tools."""
        messages: list[Message] = [System(self.system_prompt), *history]
        for extension in self.extensions:
            messages = await extension.context(messages, purpose)
        reply = await self.client.complete(
            messages, self.tools, "child" if len(self.chain) > 1 else purpose, allow_calls
        )
        return await self._announce(reply, purpose)

    async def ask(
        self,
        purpose: str,
        system: str,
        prompt: str,
        max_tokens: int,
        model: str | OtherModel | None = None,
        temperature: float | None = None,
    ) -> str:
        """A side call, without tools or history, metered under its purpose. Raises `ModelError`.

        A benchmark has only its one model, and uses that whichever is named."""
        client, prompt = self.client, await self.admit(prompt)
        if model and self.front.access_to:
            client = Client(await self.front.access_to(OtherModel(model) if isinstance(model, str) else model))
        try:
            reply = await client.ask(purpose, system, prompt, max_tokens, temperature)
        finally:
            if client is not self.client:
                await client.close()
        await self._announce(reply, purpose)
        if reply.stop == "length":
            raise ModelError(CUT_SHORT)
        return reply.message.text

    async def _announce(self, reply: Reply, purpose: str) -> Reply:
        for extension in self.extensions:
            await extension.replied(reply, purpose)
        return reply
