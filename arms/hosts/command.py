"""Any command-line agent: a process for each stage."""

import contextlib
import shlex
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from arms.hosts.scribe import Scribe
from arms.hosts.settings import HostSettings
from arms.hosts.tap import tapped
from arms.log import HOST_LOG, last_words
from arms.protocols import ArmError, ModelAccess, Surroundings
from arms.variant import mcp
from arms.variant.settings import Variant

FOREVER = 10.0**7
"""The attempt's own clock ends a stage."""
EARLIER = "Earlier messages, which you have already acted on in this workspace:\n\n{}\n\nThe new message:\n\n{}"


@dataclass
class Command:
    host: HostSettings
    variant: Variant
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
        own["MCP_CONFIG"] = mcp.CONFIG if self.variant.mcp else ""
        usual = {"OPENAI_BASE_URL": f"{model.url}/v1", "ANTHROPIC_BASE_URL": model.url}
        usual |= {"OPENAI_API_KEY": model.token, "ANTHROPIC_API_KEY": model.token}
        assignments = " ".join(f"{name}={shlex.quote(value)}" for name, value in (own | usual).items())
        return f"{assignments}; export {' '.join(usual)}; set -- {shlex.join(self.variant.args or ())}"


@contextlib.asynccontextmanager
async def open_command(host: HostSettings, variant: Variant, surroundings: Surroundings) -> AsyncIterator[Command]:
    async with tapped(surroundings, host.purposes, Scribe(surroundings).note) as model:
        yield Command(host, variant, surroundings, model)
