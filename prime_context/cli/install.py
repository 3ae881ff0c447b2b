"""`prime-context install` and `uninstall`: one file in the host's folder of extensions."""

import hashlib
import json
import os
import re
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from prime_context.errors import BadInput, plain
from prime_context.pi import EXTENSION

MARK = "// Written by `prime-context install`, which replaces or removes it only while it is unchanged. sha256:"


class HostName(StrEnum):
    PI = "pi"
    PRIME_AGENT = "prime-agent"


FOLDERS = {
    HostName.PI: ("PI_CODING_AGENT_DIR", "~/.pi/agent"),
    HostName.PRIME_AGENT: ("PRIME_AGENT_CODING_AGENT_DIR", "~/.prime/agent"),
}


def install(
    host: HostName,
    commitments: Annotated[
        bool, typer.Option("--commitments", help="Also track your unfinished requests: a small model call a turn.")
    ] = False,
) -> None:
    """Add the engine to pi or Prime Agent, as an extension."""
    path = _ours(host)
    settings = json.dumps({"python": sys.executable, "commitments": commitments})
    source = EXTENSION.read_text(encoding="utf-8")
    body = re.sub(r"(?m)^const INSTALLED = .*$", lambda _: f"const INSTALLED = {settings};", source).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    # A host that starts meanwhile loads the old file or the new one, never half of it.
    draft = path.with_name(f".{path.stem}.{os.getpid()}")
    try:
        draft.write_bytes(_mark(body) + b"\n" + body)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    print(plain(f"Installed {path}, with{'' if commitments else 'out'} commitments."))
    print(f"Start {host}, or /reload it, and try /pc status.")


def uninstall(host: HostName) -> None:
    """Remove the extension from pi or Prime Agent. The archives stay."""
    path = _ours(host)
    print(plain(f"Removed {path}. The archives stay." if path.exists() else f"Nothing is installed at {path}."))
    path.unlink(missing_ok=True)


def _mark(body: bytes) -> bytes:
    """An editor or git may change the white space, and that is no edit."""
    return MARK.encode() + hashlib.sha256(b" ".join(body.split())).hexdigest().encode()


def _ours(host: HostName) -> Path:
    """The extension's place, provided that nothing else is there."""
    variable, default = FOLDERS[host]
    path = Path(os.environ.get(variable) or default).expanduser() / "extensions" / "prime-context.ts"
    if os.path.lexists(path):
        data = b"" if path.is_symlink() or not path.is_file() else path.read_bytes()
        first, _, body = data.removeprefix(b"\xef\xbb\xbf").lstrip().partition(b"\n")
        if first.rstrip() != _mark(body):
            why = "has been edited" if first.startswith(MARK.encode()) else "was not written by prime-context"
            raise BadInput(f"{path} {why}, so it is left alone; move it away first")
    return path
