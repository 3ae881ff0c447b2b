"""Where conversations are kept, and how one is started, resumed, forked or listed."""

import contextlib
import fcntl
import os
import re
import uuid
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from pydantic import BaseModel, ValidationError

from arms.agent.assembly import ToolName
from arms.agent.transcript import Start, write_transcript
from harness.errors import BadInput
from harness.log import log
from prime_context.wire.outline import outline, overview
from prime_context.wire.session import VERSION
from prime_context.wire.tree import Tree


@dataclass(frozen=True)
class Source:
    """A transcript to go on from."""

    tree: Tree
    entry: str | None
    in_place: bool


class KeptOptions(BaseModel):
    """The options that a conversation keeps until others are typed. Above all, it must not shed its policy."""

    tool: ToolName | None = None
    extras: str | None = None
    policy: Path | None = None


def earlier_options(source: Source) -> KeptOptions:
    starts = source.tree.path(source.entry, "model_change")
    try:
        return KeptOptions.model_validate([{}, *(entry["pcbench"] for entry in starts if "pcbench" in entry)][-1])
    except ValidationError as error:
        raise BadInput(f"{source.tree.file}: the options that it records cannot be read") from error


def sessions_folder(named: Path | None) -> Path:
    return (named or platformdirs.user_data_path("pcbench") / "sessions").expanduser().resolve()


def listing(resume: Path | None, fork: str | None, sessions: Path | None, search: str) -> Iterator[str]:
    if resume or fork:
        yield from outline(_read(_named(resume, fork)[0]))
        return
    folder, found = sessions_folder(sessions), []
    if sessions and not folder.is_dir():
        raise BadInput(f"there is no folder {folder}")
    for path in (*folder.rglob("*.jsonl"), *folder.rglob("*.jsonl.gz")):
        try:
            if path.is_file() and (seen := overview(path, search)) and seen.matches:
                found.append((seen.started[:16].replace("T", " "), seen.messages, str(path), seen.opening))
        except (OSError, EOFError, zlib.error) as error:
            log.warning(f"Cannot read {path}: {error}")
    for started, messages, name, opening in sorted(found):
        yield f"{started}  {messages:>6} messages  {name}  {opening}"
    if not found:
        log.info(f"No transcript in {folder}{' holds that text' if search else ''}.")


def open_source(
    resume: Path | None, fork: str | None, workspace: Path, may_move: bool, stack: contextlib.ExitStack
) -> Source:
    """`may_move` allows a transcript that was about another folder."""
    path, entry = _named(resume, fork)
    if resume:
        _lock(path, stack)
    tree = _read(path)
    if not may_move and (before := tree.header.get("cwd")) != str(workspace):
        raise BadInput(f"{path} was about the folder {before}, not this one; say which to use with --workspace")
    obstacles = {
        "is of an older version": tree.version < VERSION,
        "is compressed": path.suffix == ".gz",
        "is read-only": not os.access(path, os.W_OK) or not path.stat().st_mode & 0o222,
        "is within the agent's reach": path.is_relative_to(workspace),
    }
    obstacle = next((reason for reason, found in obstacles.items() if found), None)
    if resume and obstacle:
        log.warning(f"{path} {obstacle}, so it stays as it is and the conversation goes on in a fork.")
    return Source(tree, entry and tree.after_results(entry), bool(resume) and not obstacle)


def begin(source: Source | None, sessions: Path, workspace: Path, stack: contextlib.ExitStack) -> tuple[Tree, Path]:
    """The transcript to append to, and the folder for all else that belongs to it."""
    sessions.mkdir(mode=0o700, parents=True, exist_ok=True)
    if source and source.in_place:
        tree = source.tree
    else:
        start = Start(str(workspace), source.tree if source else None, id=str(uuid.uuid4()))
        entries = () if not source else source.tree.path(source.entry) if source.entry else source.tree.entries()
        tree = Tree(write_transcript(sessions / f"{start.id}.jsonl", start, entries))
        _lock(tree.file, stack)
    folder = sessions / (re.sub(r"[^\w-]", "_", tree.header["id"])[:64] or "_")
    folder.mkdir(mode=0o700, exist_ok=True)
    return tree, folder


def _named(resume: Path | None, fork: str | None) -> tuple[Path, str | None]:
    if resume and fork:
        raise BadInput("give --resume or --fork, not both")
    name, entry = str(resume or fork), None
    # A file's own name may have a colon.
    if fork and ":" in name and not os.path.isfile(os.path.expanduser(name)):
        name, _, entry = name.rpartition(":")
    if not os.path.isfile(name := os.path.expanduser(name)):
        raise BadInput(f"there is no transcript {name}; --list shows those that are kept")
    return Path(name).resolve(), entry or None


def _read(path: Path) -> Tree:
    tree = Tree(path)
    if tree.damaged:
        more = f" and {len(tree.damaged) - 10} more" if tree.damaged[10:] else ""
        log.warning(f"{path}: passing over damage in line {', '.join(map(str, tree.damaged[:10]))}{more}.")
    return tree


def _lock(path: Path, stack: contextlib.ExitStack) -> None:
    try:
        fcntl.flock(stack.enter_context(path.open("rb")), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise BadInput(f"another agent is working on {path}; end it, or use --fork") from None
