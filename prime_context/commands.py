"""The `/pc` commands. `prime-context` runs the same ones from a shell."""

import re
import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING

from prime_context import conversations, recovery, reports
from prime_context.errors import BadInput
from prime_context.task.anchor import describe
from prime_context.task.edits import edit
from prime_context.usage import ALIASES, COMMANDS
from prime_context.wire.records import Json

if TYPE_CHECKING:
    from prime_context.engine import Engine

SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
GOES_ON = (
    "If it goes on, the results that the host still has are archived again and sent whole. "
    "Resume it with `prime-context run` if it ran there: signed reasoning that was bound to the views is then dropped."
)


def run(engine: "Engine", line: str) -> str:
    name, rest = [*(line.split(None, 1) or ["status"]), ""][:2]
    name, rest = ALIASES.get(name, name), rest.strip()
    if name not in COMMANDS:
        listing = "\n".join(f"{name} {usage}".ljust(36) + text for name, (usage, text) in COMMANDS.items())
        if name == "help":
            return listing
        raise BadInput(f"There is no command {name[:40]!r}. Commands: {', '.join(COMMANDS)}.")
    try:
        if (reply := _run(engine, name, rest)) is None:
            raise BadInput(f"Usage: {name} {COMMANDS[name][0]}".strip())
    except OSError as error:
        raise BadInput(f"The archive cannot be used: {error}") from error
    return reply


def _run(engine: "Engine", name: str, rest: str) -> str | None:
    """None stands for arguments that do not fit."""
    match name, rest.split():
        case "status", []:
            return reports.status(engine)
        case "doctor", []:
            return reports.doctor(engine.home, engine.cwd, engine.settings, engine.advisor, engine.archive.fault)
        case "task", []:
            return describe(engine.reach.timeline.catch_up().snapshot)
        case (("list" | "read" | "search"), _):
            return _recover(engine, name, rest)
        case (("focus" | "add"), [_, *_]) | (("done" | "pin" | "unpin"), [_]):
            return edit(engine.reach, name, rest, by_user=True)
        case "mode", ["on" | "off" as mode]:
            with engine.archive.writing():
                engine.archive.note("mode", {"on": mode == "on"})
            return f"The mode is {mode} from the next request. What has been sent stays as it is."
        case "cleanup", ["current"]:
            return _clean_current(engine)
        case "cleanup", ["--older-than", age]:
            return clean_older(engine.home, age)
        case "learn", _:
            return engine.advisor.learn(_words(rest))
    return None


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise BadInput("A quotation mark is not closed. Put text with an apostrophe in double quotes.") from None


def _recover(engine: "Engine", action: str, rest: str) -> str | None:
    patterns = {
        "list": "",
        "read": r"(?P<id>\S+)(?:\s+(?P<startLine>\d{1,15})?:(?P<endLine>\d{1,15})?)?",
        "search": r"(?P<id>\S+)\s+(?P<query>.+?)",
    }
    # A reply says how to go on in the tool's terms, so those are taken here too.
    going_on = r"(?:\s+startLine=(?P<start>\d{1,15}))?(?:(?:^|\s+)offset=(?P<offset>\d{1,15}))?"
    if not (found := re.fullmatch(patterns[action] + going_on, rest)):
        return None
    arguments: Json = {"action": action, **found.groupdict()}
    arguments["startLine"] = arguments.pop("start") or arguments.get("startLine")
    return recovery.recover(engine.reach, arguments, engine.config.read_max_bytes).text


def _clean_current(engine: "Engine") -> str:
    name, size = engine.archive.header.conversation, conversations.delete(engine.archive.folder)
    family = [relative.id for relative in conversations.descendants(engine.home, name)]
    left = [f"Its forks and children keep archives of their own: {', '.join(family)}."] * bool(family)
    return "\n".join([f"Deleted the archive of {name} ({reports.amount(size)}).", GOES_ON, *left])


def clean_older(home: Path, age: str) -> str:
    if not (found := re.fullmatch(r"(\d{1,6})([mhdw])", age)):
        raise BadInput(f"--older-than takes an age such as 90m, 12h, 30d or 8w, not {age[:40]!r}.")
    before = time.time() - int(found[1]) * SECONDS[found[2]]
    old = [folder for folder in conversations.folders(home) if conversations.last_used(folder) < before]
    size = sum(map(conversations.delete, old))
    conversations.forget_faults(home, before)
    return f"Archives deleted, as not used for {age}: {len(old)} ({reports.amount(size)})."
