"""Commitments as an extension of the built-in agent."""

from collections.abc import Iterable, Mapping
from itertools import dropwhile, islice

from arms.agent.extension import Command, CommandError, Extension, Origin
from arms.agent.session import OtherModel
from prime_context.commitments import BLOCK, ENTRY, Keeper, ObserverSettings
from prime_context.errors import BadInput
from prime_context.wire.records import Assistant, Json


class Commitments(Extension):
    """Without settings it is as a benchmark needs it: the agent's model observes, and no variable is read."""

    def __init__(self, settings: ObserverSettings | None = None) -> None:
        self._settings = settings or ObserverSettings()
        self._keeper = Keeper(self, self._settings)
        self._block: str | None = None

    def commands(self) -> Mapping[str, Command]:
        return {"/threads": self._threads}

    async def before_agent_start(self, system_prompt: str, origin: Origin) -> str:
        # Asked before the message is stored, so that the last turn's ledger entry stays with that turn in a fork.
        self._block = await self._keeper.user_turn() if origin == "user" else None
        return system_prompt

    async def agent_start(self, origin: Origin) -> None:
        if self._block:
            await self.session.add_hidden(BLOCK, self._block)

    async def agent_end(self, final: Assistant | None) -> None:
        if final:
            self._keeper.turn_ended()

    async def close(self) -> None:
        await self._keeper.close()

    async def entries(self, after: str | None) -> Iterable[Json] | None:
        transcript = self.session.transcript
        if after and after not in transcript.tree.ids(transcript.leaf):
            return None
        entries = transcript.entries()
        return islice(dropwhile(lambda entry: entry["id"] != after, entries), 1, None) if after else entries

    async def append(self, data: Json) -> None:
        self.session.transcript.add_custom(ENTRY, data)

    async def ask(self, purpose: str, system: str, prompt: str) -> str:
        chosen = self._settings
        other = OtherModel(chosen.model, chosen.provider, chosen.base_url, chosen.api_key)
        model = None if other == OtherModel() else other
        return await self.session.ask(purpose, system, prompt, chosen.max_tokens, model, chosen.temperature)

    async def _threads(self, line: str) -> str:
        try:
            return await self._keeper.command(await self.session.admit(line))
        except BadInput as error:
            raise CommandError(str(error)) from error
