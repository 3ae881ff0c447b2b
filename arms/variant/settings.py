"""The keys that a variant sets, and how they go over those of the arm that it extends."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, StringConstraints, field_serializer, field_validator

from arms.protocols import Needs
from arms.variant.environment import AgentVariables, Variables
from arms.variant.files import ArmFile, read_files
from prime_context.user_files import FileError, Strict

Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]+$")]
Argument = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]
Requirement = Annotated[str, StringConstraints(pattern=r"^[@\w][^\x00]*$")]


class Expect(Strict):
    text: list[Text] = []
    tools: list[Text] = []

    @field_validator("text", "tools", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value


class McpServer(Strict):
    """It runs in the container, and speaks on its standard input and output."""

    command: Text
    args: list[Argument] = []
    env: Variables = Field(default={}, repr=False)
    packages: list[Requirement] = []
    pip: list[Requirement] = []
    npm: list[Requirement] = []

    def needs(self, name: str) -> Needs:
        return Needs(tuple(self.packages), tuple(self.pip), tuple(self.npm), place=f"/opt/mcp/{name}")


class VariantKeys(Strict):
    """Those that are kept as they are written."""

    env: AgentVariables | None = Field(default=None, repr=False)
    mcp: dict[str, McpServer] | None = None
    args: list[Argument] | None = None
    version: str | None = None
    expect: Expect | None = None

    @field_validator("mcp")
    @classmethod
    def _names(cls, servers: dict[str, McpServer]) -> dict[str, McpServer]:
        for name in servers:
            if not re.fullmatch(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*", name):
                raise ValueError(f"name the server {name!r} with letters and digits, joined by - or _")
        return servers

    @field_validator("version")
    @classmethod
    def _exact(cls, version: str) -> str:
        if not re.fullmatch(r"\d+(\.\d+)+[\w.+-]*", version) or version.endswith(".x"):
            raise ValueError("give one exact version, such as 1.2.3")
        return version


class WrittenVariant(VariantKeys):
    files: dict[str, Any] | None = None


class Variant(VariantKeys):
    files: dict[str, ArmFile | None] | None = None

    @field_serializer("files")
    def _digests(self, files: dict[str, ArmFile | None] | None) -> dict[str, str] | None:
        return {place: file.digest if file else "removed" for place, file in files.items()} if files else None


def own_variant(written: WrittenVariant, inherited: dict[str, Any], path: Path) -> dict[str, Any]:
    """The settings that one file changes. `inherited` already has that file's `[host]`."""
    own: dict[str, Any] = {}
    if written.files:
        own["files"] = read_files(written.files, inherited.get("files", {}), path)
    for key, table in (("env", written.env), ("mcp", written.mcp)):
        if table:
            own[key] = inherited.get(key, {}) | table
    if written.args is not None:
        own["args"] = written.args or None
    if written.expect:
        own["expect"] = inherited.get("expect", {}) | written.expect.model_dump(exclude_unset=True)
    if written.version:
        own |= {"version": written.version, "host": _at_version(inherited.get("host", {}), written.version, path)}
    return own


def _at_version(host: dict[str, Any], version: str, path: Path) -> dict[str, Any]:
    """The host's program is its first package, unless it runs from a mount."""
    for registry, separator in (("npm", "@"), ("pip", "==")):
        if host.get(registry) and host.get("driver") != "prime-agent":
            first, *others = host[registry]
            name = re.findall(r"^@?[\w./-]*(?:\[.*?\])?", first)[0]
            return host | {registry: [f"{name}{separator}{version}", *others]}
    raise FileError(f"{path}: `version` does not apply, since this agent is not installed from npm or PyPI")
