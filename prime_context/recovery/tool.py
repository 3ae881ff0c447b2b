"""The recovery tool. The first line of a reply says what follows and how to go on; the rest is archived text."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from prime_context.archive.output import ArchivedOutput, character_start, encode
from prime_context.errors import BadInput
from prime_context.recovery.access import ArchiveAccess, Found
from prime_context.recovery.edits import edit
from prime_context.snapshot.anchor import describe
from prime_context.wire.records import Image

FIRST_LINE = 160
"""Bytes set aside for the first line of a reply."""
PAGE = 8192
"""The bound on a page of matches or ids. It stays in the prompt, and the first few usually answer the question."""
LABEL = 120
"""Bytes set aside for what is said around a matching line."""
SNIPPET = 400
MOST_IMAGES = 4
OWN = ("", "all", "task", "conversation")
NOTES = "Task notes. To update, query is focus|add TEXT or done|pin|unpin ID"


class RecoveryError(BadInput):
    """A request that cannot be answered. The message is written for the model."""


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    images: tuple[Image, ...] = ()


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", alias_generator=to_camel)

    action: Literal["list", "read", "search", "inspect", "recall", "status", "update"]
    id: str = ""
    query: Any = ""
    """Checked by hand, since pydantic refuses a string with a lone surrogate."""
    start_line: int = Field(default=1, ge=1)
    end_line: int | None = Field(default=None, ge=1)
    offset: int = Field(default=0, ge=0, lt=2**62)
    """What to skip: bytes from the start of `start_line` or of the status, matches, ids or images."""


def recover(access: ArchiveAccess, arguments: Mapping[str, Any], limit: int) -> Answer:
    """Answer one call in at most `limit` bytes of text."""
    request = _parse(arguments)
    room = limit - FIRST_LINE
    page = min(room, PAGE)
    try:
        access.archive.refresh()
        if request.action in ("list", "search") and request.id in ("parent", "project"):
            raise BadInput(f"The {request.id} cannot be listed or searched. Use recall with a query and this id.")
        match request.action:
            case "read":
                return Answer(_read(access.named(request.id).output, request, room))
            case "search":
                scope = _outputs(access, request.id) if request.id in OWN else [access.named(request.id)]
                rows = _matches(scope, _query(request), page)
                return Answer(_page("matching lines", islice(rows, request.offset, None), request.offset, page))
            case "list":
                rows = (_listed(output) for output in islice(_outputs(access, request.id), request.offset, None))
                return Answer(_page("outputs", rows, request.offset, page))
            case "inspect":
                return _inspect(access.named(request.id), request.offset, page)
            case "recall":
                return Answer(_recall(access, request, page))
            case "status":
                notes = describe(access.timeline.catch_up().snapshot)
                return Answer(_text_page(NOTES, notes, request.offset, page))
            case "update":
                verb, _, rest = str(request.query).strip().partition(" ")
                return Answer(edit(access, verb, rest or request.id, by_user=False))
    except BadInput as error:
        raise RecoveryError(str(error)) from error
    except (OSError, UnicodeDecodeError) as error:
        raise RecoveryError(f"The archive cannot be read: {error}") from error


def _parse(arguments: Mapping[str, Any]) -> Request:
    if not isinstance(arguments, Mapping):
        raise RecoveryError("The arguments must be a JSON object.")
    try:
        # Some models send null for each argument that they do not use.
        return Request.model_validate({key: value for key, value in arguments.items() if value is not None})
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc'])):.40}: {fault['msg']}" for fault in error.errors()[:3])
        raise RecoveryError("; ".join(faults)) from error


def _outputs(access: ArchiveAccess, scope: str) -> Iterator[Found]:
    return access.outputs("task" if scope == "task" else "conversation")


def _listed(found: Found) -> str:
    observation = found.observation
    images = f" images={len(observation.images)}" if observation.images else ""
    return f"{found.name} bytes={observation.size} lines={observation.lines}{images} {observation.call}"


def _inspect(found: Found, offset: int, room: int) -> Answer:
    observation = found.observation
    rows = [
        f"call: {observation.call}",
        f"bytes: {observation.size}, lines: {observation.lines}, shown as: {observation.view_kind}",
        f"intent: {observation.intent}, workspace revision: {observation.revision}",
        *(["failed"] if observation.failed else []),
        *(f"resource: {name}" for name in observation.resources),
        *(f"diagnostic: {line}" for line in observation.diagnostics),
    ]
    total = len(observation.images)
    if offset and offset >= total:
        raise RecoveryError(f"{found.name} has only {total} images.")
    images = found.archive.images(observation)[offset : offset + MOST_IMAGES]
    last = offset + len(images)
    shown = f", images {offset + 1}-{last} of {total}" if images else ""
    more = f"; continue with offset={last}" if last < total else ""
    text = _fit(encode("\n".join(rows)), 0, room)
    return Answer(f"[{found.name}{shown}{more}]\n{text}", images)


def _recall(access: ArchiveAccess, request: Request, room: int) -> str:
    """Without a scope, search the task, the conversation and the parent, and stop at the first with a match."""
    query = _query(request)
    nearby = ["task", "conversation", "parent"] if access.has_parent else ["task", "conversation"]
    scopes = [request.id] if request.id else nearby
    for scope in scopes:
        said = (f"user: {_fit(encode(text), 0, room - LABEL)}" for text in access.words(scope) if query in text)
        rows = chain(said, _matches(access.outputs(scope), query, room))
        if (first := next(rows, None)) is not None:
            page = islice(chain([first], rows), request.offset, None)
            return _page(f"matching lines in the {scope}", page, request.offset, room)
    further = '; id="project" reaches other conversations in this directory' if access.wide and not request.id else ""
    return f"[No matching lines in the {' or the '.join(scopes)}{further}]"


def _read(output: ArchivedOutput, request: Request, room: int) -> str:
    first, last = request.start_line, min(request.end_line or output.lines, output.lines)
    if not output.size:
        return f"[{request.id} is empty]\n"
    if first > output.lines:
        raise RecoveryError(f"{request.id} has only {output.lines} lines.")
    if first > last:
        raise RecoveryError("endLine is before startLine.")
    line_start, stop = output.line_start(first), output.line_start(last + 1)
    if line_start + request.offset >= output.line_start(first + 1):
        raise RecoveryError(f"offset is past the end of line {first}.")
    start = output.align(line_start + request.offset)
    data = output.fit(output.read(start, min(stop - start, room + 4)), room)

    more = ""
    if start + len(data) < stop:
        if end := data.rfind(b"\n") + 1:
            data = data[:end]
            last = first + data.count(b"\n") - 1
            more = f"; continue with startLine={last + 1}"
        else:
            last = first
            more = f"; the line is cut, continue with startLine={first} offset={start + len(data) - line_start}"
    skipped = f", from byte {start - line_start}" if start > line_start else ""
    return f"[{request.id} L{first}-{last} of {output.lines}{skipped}{more}]\n{output.decode(data)}"


def _query(request: Request) -> str:
    if not isinstance(request.query, str) or not request.query or "\n" in request.query:
        raise RecoveryError(f"{request.action} needs a query: text within one line.")
    return request.query


def _matches(scope: Iterable[Found], query: str, room: int) -> Iterator[str]:
    needle = encode(query)
    for found in scope:
        # One deleted file must not stop a search of the others.
        with suppress(FileNotFoundError):
            if not found.archive.may_hold(found.observation, needle):
                continue
            output = found.output
            for line, position in output.find(needle):
                yield f"{found.name} L{line}{_matching_line(output, line, position, room - LABEL)}"


def _matching_line(output: ArchivedOutput, number: int, position: int, room: int) -> str:
    """The whole line if a page can hold it, or else the text at the match and the offset to read on from."""
    start = output.align(max(0, position - room - 1))
    window = output.read(start, position - start + room + 4)
    before, after = window[: position - start].rpartition(b"\n")[2], window[position - start :].partition(b"\n")[0]
    if output.fit(line := before + after, room) == line:
        return f": {output.decode(line)}"
    size = min(SNIPPET, room)
    start = output.align(position - min(len(before), size // 8))
    snippet = output.fit(output.read(start, size + 4).partition(b"\n")[0], size)
    return f", part of a long line, at offset={start - output.line_start(number)}: {output.decode(snippet)}"


def _fit(data: bytes, start: int, room: int) -> str:
    return data[character_start(data, start) : character_start(data, start + room)].decode("utf-8", "surrogatepass")


def _text_page(title: str, text: str, offset: int, room: int) -> str:
    data = encode(text)
    start = character_start(data, offset)
    page = _fit(data, start, room)
    end = start + len(encode(page))
    return f"[{title}{f'; continue with offset={end}' if end < len(data) else ''}]\n{page}"


def _page(noun: str, rows: Iterable[str], offset: int, room: int) -> str:
    shown: list[str] = []
    more = ""
    for row in rows:
        room -= len(encode(row)) + 1
        if room < 0:
            more = f"; continue with offset={offset + len(shown)}"
            break
        shown.append(row)
    if not shown:
        return f"[No {'more ' if offset else ''}{noun}]"
    return "\n".join([f"[{noun.capitalize()} {offset + 1}-{offset + len(shown)}, newest output first{more}]", *shown])
