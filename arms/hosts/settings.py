"""The `[host]` and `[proxy]` tables of an arm's file."""

import functools
import hashlib
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, field_serializer

from arms.protocols import Needs
from arms.variant.settings import Requirement, Text, Variant
from prime_context.user_files import FileError, Strict

Purpose = Annotated[str, StringConstraints(pattern=r"^[a-z_]+$")]
MOUNT_POINT = re.compile(r"/opt/(?!(arm|mcp)$)\w[\w.-]*")


class HostSettings(Strict):
    """An agent that runs in the container. Its paths are absolute once loaded, and are not stored with a run."""

    driver: Literal["command", "claude-code", "codex", "pi", "prime-agent"] = "command"
    command: Text | None = None
    resume: Text | None = None
    finish: Text | None = None
    """The shell command by which this agent wants its model to end a stage."""
    purposes: dict[Purpose, Text] = {}
    """For each purpose, a phrase that marks its requests."""
    packages: list[Requirement] = []
    pip: list[Requirement] = []
    npm: list[Requirement] = []
    locks: Text | None = None
    mounts: dict[str, Text] = {}

    @property
    def needs(self) -> Needs:
        mounts = {inside: Path(path) for inside, path in self.mounts.items()}
        locks = Path(self.locks) if self.locks else None
        return Needs(tuple(self.packages), tuple(self.pip), tuple(self.npm), locks, mounts)

    @field_serializer("locks")
    def _locks(self, path: str | None) -> str | None:
        return path and _digest(Path(path))

    @field_serializer("mounts")
    def _mounts(self, mounts: dict[str, str]) -> dict[str, str]:
        return {inside: _digest(Path(path)) for inside, path in mounts.items()}


class ProxySettings(Strict):
    """A program that runs on this machine, between an agent and the gateway."""

    command: Text
    here: str = Field(default="", exclude=True)
    """The folder of the file that gave the command."""


def own_host(host: HostSettings, file: Path) -> dict[str, Any]:
    """What one file says of its host, with paths taken from that file."""
    own = {key: getattr(host, key) for key in host.model_fields_set}
    if host.locks:
        own["locks"] = _place(host.locks, file)
    if host.mounts:
        own["mounts"] = {inside: _place(path, file) for inside, path in host.mounts.items()}
    return own


def _place(path: str, file: Path) -> str:
    expanded = os.path.expanduser(os.path.expandvars(path))
    # A variable that is not set matters only if no descendant replaces this path.
    return expanded if expanded.startswith("$") else str((file.parent / expanded).resolve())


def check_host(host: HostSettings, file: Path) -> None:
    if not host.command:
        raise FileError(f"{file}: `host.command` is missing")
    if host.resume and host.driver != "command":
        raise FileError(f"{file}: `host.resume` is for the `command` driver; {host.driver} keeps its own session")
    for inside, path in host.mounts.items():
        if not MOUNT_POINT.fullmatch(inside):
            raise FileError(f"{file}: cannot mount at {inside}; use /opt/NAME, with any name but `arm` and `mcp`")
        if path.startswith("$"):
            variable = re.findall(r"\w*", path.lstrip("${"))[0]
            raise FileError(f"the arm {file.stem} needs {variable} set to the folder that it runs from ({inside})")
    for path in [*host.mounts.values(), *filter(None, [host.locks])]:
        if not Path(path).exists():
            raise FileError(f"{file}: there is no {path}")


def check_variant(variant: Variant, host: HostSettings | None, file: Path) -> None:
    """Refuse a key that would change nothing. `host` is None for the built-in agent."""
    scripts = [script for script in (host.command, host.resume) if script] if host else []
    if variant.args and not host:
        raise FileError(f"{file}: `args` does not apply to the built-in agent, which has no command line")
    if variant.args and not all(re.search(r"\$\{?[@*1]", script) for script in scripts):
        raise FileError(f'{file}: `args` would be lost; put "$@" where they go in the command of [host]')
    if variant.mcp and host and host.driver == "prime-agent":
        raise FileError(f"{file}: [mcp] does not apply to Prime Agent, which offers the model no tool but its kernel")
    if variant.mcp and host and host.driver == "command" and not all("MCP_CONFIG" in script for script in scripts):
        raise FileError(f'{file}: [mcp] would be lost; give the agent "$MCP_CONFIG" in the command of [host]')


@functools.cache
def _digest(root: Path) -> str:
    """Stands for a folder in a run's record, so that a change to it shows and its place on this machine does not."""
    digest = hashlib.sha256()
    for path in sorted([root, *root.rglob("*")]):
        if path.is_file() and not path.is_symlink() and "__pycache__" not in path.parts:
            with path.open("rb") as file:
                digest.update(os.fsencode(path.relative_to(root)) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
