"""Tells from a tool call what it is for, and which files it touches."""

import functools
import re
import shlex
from collections.abc import Iterable

from prime_context.intents.intent import Intent, Kind, Step
from prime_context.intents.python import python_steps
from prime_context.intents.shell import patched_files, shell_steps
from prime_context.wire.content import arguments_object
from prime_context.wire.records import Json, ToolCall

__all__ = ["Intent", "Kind", "intent_of"]

# By the words of a tool's name. The first that fits counts.
TOOLS: dict[Kind, set[str]] = {
    "other": {"todo", "plan", "memory", "web"},
    "poll": {"output", "wait", "status", "poll"},
    "change": {"edit", "write", "patch", "create", "replace", "insert", "delete", "move"},
    "search": {"grep", "glob", "search", "find", "ls", "list"},
    "read": {"read", "view", "open", "cat"},
}
# They return another agent's report, a page or instructions.
WRITERS = {"task", "agent", "subagent", "fetch", "skill"}
PATH_KEYS = ("file_path", "path", "filePath", "notebook_path", "target_file", "filename", "file")
START_KEY = re.compile("offset|start|from|begin|range|line", re.IGNORECASE)


@functools.lru_cache(maxsize=32)
def intent_of(call: ToolCall) -> Intent:
    return Intent(tuple(_steps(call)))


def _steps(call: ToolCall) -> Iterable[Step]:
    arguments = arguments_object(call.arguments)
    words = {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", call.name)}
    command = arguments.get("command") or arguments.get("cmd")
    if "editor" in words:
        # Its `command` names an operation, such as `view`.
        words = {"view" if command == "view" else "edit"}
    elif "stdin" in words:
        return [Step("other" if arguments.get("chars") else "poll")]
    elif isinstance(command, list):
        return shell_steps(shlex.join(map(str, command)))
    elif isinstance(command, str) and "patch" not in words:
        return shell_steps(command)
    elif words & {"ipython", "python"} and isinstance(code := arguments.get("code"), str):
        return python_steps(code)
    if words & WRITERS and not words & TOOLS["poll"]:
        return [Step("other", written=True)]
    kind: Kind = next((kind for kind, names in TOOLS.items() if words & names), "other")
    paths = [arguments[key] for key in PATH_KEYS if isinstance(arguments.get(key), str)]
    if "patch" in words:
        paths += [path for value in arguments.values() if isinstance(value, str) for path in patched_files(value)]
    # A table's first column may count its rows.
    listing = kind in ("read", "change") and not any(path.lower().endswith((".tsv", ".tab")) for path in paths)
    return [Step(kind, tuple(paths), listing=listing, offsets=tuple(_offsets(arguments)))]


def _offsets(arguments: Json) -> Iterable[int]:
    for name, value in arguments.items():
        # A range is a list, and some models quote their numbers.
        first = str(value[0] if isinstance(value, list) and value else value)
        if START_KEY.search(name) and re.fullmatch("[0-9]{1,9}", first):
            yield int(first)
