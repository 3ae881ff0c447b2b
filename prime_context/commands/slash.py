"""The `/pc` commands. `prime-context` runs the same ones from a shell."""

import re
import shlex
import time
from dataclasses import dataclass
from pathlib import Path

from prime_context.advice import Advisor
from prime_context.archive import catalog
from prime_context.commands.help import ALIASES, COMMANDS
from prime_context.commands.status import amount, doctor, status
from prime_context.errors import BadInput
from prime_context.recovery.access import ArchiveAccess
from prime_context.recovery.edits import edit
from prime_context.recovery.tool import recover
from prime_context.settings import LoadedSettings
from prime_context.snapshot.anchor import describe
from prime_context.wire.records import Json

SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
GOES_ON = (
    "If it goes on, the results that the host still has are archived again and sent whole. "
    "Resume it with `prime-context run` if it ran there: signed reasoning that was bound to the views is then dropped."
)


@dataclass(frozen=True)
class SlashCommands:
    access: ArchiveAccess
    settings: LoadedSettings
    advisor: Advisor
    enabled: bool

    def run(self, line: str) -> str:
        first, *others = line.split(None, 1) or ["status"]
        name, rest = ALIASES.get(first, first), "".join(others).strip()
        if name == "help":
            return "\n".join(f"{name} {usage}".ljust(36) + text for name, (usage, text) in COMMANDS.items())
        if name not in COMMANDS:
            raise BadInput(f"There is no command {name[:40]!r}. Commands: {', '.join(COMMANDS)}.")
        try:
            return self._dispatch(name, rest)
        except OSError as error:
            raise BadInput(f"The archive cannot be used: {error}") from error

    def _dispatch(self, name: str, rest: str) -> str:
        access, archive = self.access, self.access.archive
        match name, rest.split():
            case "status", []:
                return status(access, self.settings, self.advisor, self.enabled)
            case "doctor", []:
                return doctor(access.home, access.cwd, self.settings, self.advisor, archive.fault)
            case "task", []:
                return describe(access.timeline.catch_up().snapshot)
            case (("list" | "read" | "search"), _) if arguments := _recovery_arguments(name, rest):
                return recover(access, arguments, self.settings.config.read_max_bytes).text
            case (("focus" | "add"), [_, *_]) | (("done" | "pin" | "unpin"), [_]):
                return edit(access, name, rest, by_user=True)
            case "mode", ["on" | "off" as mode]:
                with archive.writing():
                    archive.note("mode", {"on": mode == "on"})
                return f"The mode is {mode} from the next request. What has been sent stays as it is."
            case "cleanup", ["current"]:
                return _clean_current(access)
            case "cleanup", ["--older-than", age]:
                return clean_older(access.home, age)
            case "learn", _:
                return self.advisor.learn(_words(rest))
        raise BadInput(f"Usage: {name} {COMMANDS[name][0]}".strip())


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise BadInput("A quotation mark is not closed. Put text with an apostrophe in double quotes.") from None


def _recovery_arguments(action: str, rest: str) -> Json | None:
    patterns = {
        "list": "",
        "read": r"(?P<id>\S+)(?:\s+(?P<startLine>\d{1,15})?:(?P<endLine>\d{1,15})?)?",
        "search": r"(?P<id>\S+)\s+(?P<query>.+?)",
    }
    # A reply that is cut short ends with `startLine=N` or `offset=N`, which the user may type back.
    going_on = r"(?:\s+startLine=(?P<start>\d{1,15}))?(?:(?:^|\s+)offset=(?P<offset>\d{1,15}))?"
    if not (found := re.fullmatch(patterns[action] + going_on, rest)):
        return None
    arguments: Json = {"action": action, **found.groupdict()}
    arguments["startLine"] = arguments.pop("start") or arguments.get("startLine")
    return arguments


def _clean_current(access: ArchiveAccess) -> str:
    name, size = access.archive.header.conversation, catalog.delete(access.archive.folder)
    lines = [f"Deleted the archive of {name} ({amount(size)}).", GOES_ON]
    if family := [relative.id for relative in catalog.descendants(access.home, name)]:
        lines.append(f"Its forks and children keep archives of their own: {', '.join(family)}.")
    return "\n".join(lines)


def clean_older(home: Path, age: str) -> str:
    if not (found := re.fullmatch(r"(\d{1,6})([mhdw])", age)):
        raise BadInput(f"--older-than takes an age such as 90m, 12h, 30d or 8w, not {age[:40]!r}.")
    before = time.time() - int(found[1]) * SECONDS[found[2]]
    old = [folder for folder in catalog.folders(home) if catalog.last_used(folder) < before]
    size = sum(map(catalog.delete, old))
    catalog.forget_faults(home, before)
    return f"Archives deleted, as not used for {age}: {len(old)} ({amount(size)})."
