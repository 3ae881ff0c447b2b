"""The `[env]` table. Any value may be a secret, so none is recorded or quoted."""

import functools
import hashlib
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import IO, Annotated, Any

from pydantic import AfterValidator, BeforeValidator, PlainSerializer

from arms.protocols import Exit, Process, Shell

RESERVED = ("HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR", "ANTHROPIC_AUTH_TOKEN")
GATEWAY = ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "OPENAI_API_KEY", "ANTHROPIC_API_KEY")
SHORTEST_SECRET = 8


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, int | float) else value


def _checked(variables: dict[str, str]) -> dict[str, str]:
    for name, value in variables.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise ValueError(f"{name!r} is not the name of a variable")
        if "\0" in value:
            raise ValueError(f"the value of {name} holds a NUL character")
        if re.search(rf"\$\{{?{name}\b", value):
            raise ValueError(f"${name} would not be expanded; write the value of {name} in full")
    return variables


def _not_reserved(variables: dict[str, str]) -> dict[str, str]:
    if taken := [name for name in variables if name in (*RESERVED, *GATEWAY)]:
        raise ValueError(f"pcbench sets {taken[0]}, to give the agent its home and its model")
    return variables


@functools.cache
def _digest(name: str, value: str) -> str:
    """Slow to compute, so that a password is slow to guess from it."""
    return hashlib.scrypt(value.encode(), salt=name.encode(), n=2**14, r=8, p=1, dklen=8).hex()


Variables = Annotated[
    dict[str, Annotated[str, BeforeValidator(_as_text)]],
    AfterValidator(_checked),
    PlainSerializer(lambda variables: {name: _digest(name, value) for name, value in sorted(variables.items())}),
]
AgentVariables = Annotated[Variables, AfterValidator(_not_reserved)]


def exports(variables: Mapping[str, str]) -> str:
    """Bash that goes before a command, on the same line."""
    return "".join(f"export {name}={shlex.quote(value)}; " for name, value in variables.items())


def without_values(text: str, tables: Iterable[Mapping[str, str]]) -> str:
    """What a program printed, fit to be quoted in a report."""
    for name, value in (item for table in tables for item in table.items()):
        if len(value) >= SHORTEST_SECRET:
            text = text.replace(value, f"${name}")
    return text


@dataclass(frozen=True)
class ShellWith:
    """A shell whose every command has these variables."""

    shell: Shell
    variables: Mapping[str, str]

    async def run(self, command: str, output: IO[bytes], timeout: float) -> Exit:
        return await self.shell.run(exports(self.variables) + command, output, timeout)

    async def spawn(self, command: str) -> Process:
        return await self.shell.spawn(exports(self.variables) + command)

    async def expose(self, host_port: int) -> int:
        return await self.shell.expose(host_port)
