"""The recovery tool. The first line of a reply says what follows and how to go on; the rest is archived text."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from prime_context.archive import Archive, Observation
from prime_context.output import Output, encode
from prime_context.wire.records import Image

FIRST_LINE = 160
"""Bytes set aside for the first line of a reply."""
PAGE = 8192
"""The bound on a page of matches or ids. It stays in the prompt, and the first few usually answer the question."""
LABEL = 120
"""Bytes set aside for what is said around a matching line."""
SNIPPET = 400


class RecoveryError(ValueError):
    """A request that cannot be answered. The message is written for the model."""


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    images: tuple[Image, ...] = ()


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", alias_generator=to_camel)

    action: Literal["list", "read", "search"]
    id: str = ""
    query: Any = ""
    """Checked by hand, since pydantic refuses a string with a lone surrogate."""
    start_line: int = Field(default=1, ge=1)
    end_line: int | None = Field(default=None, ge=1)
    offset: int = Field(default=0, ge=0, lt=2**62)
    """What to skip: bytes from the start of `start_line`, matches, or ids."""


def recover(archive: Archive, arguments: Mapping[str, Any], limit: int) -> str:
    """Answer one call in at most `limit` bytes."""
    request = _parse(arguments)
    room = limit - FIRST_LINE
    page = min(room, PAGE)
    try:
        archive.refresh()
        newest_first = [archive.observations[number] for number in sorted(archive.observations, reverse=True)]
        match request.action:
            case "read":
                return _read(archive.output(_named(newest_first, request.id)), request, room)
            case "search":
                # One deleted file must not stop a search of the others.
                present = (o for o in newest_first if archive.output(o).path.exists())
                scope = [_named(newest_first, request.id)] if request.id else present
                return _page("matching lines", _matches(archive, scope, request, page), request.offset, page)
            case "list":
                rows = (f"{o.id} bytes={o.size} lines={o.lines} {o.call}" for o in newest_first[request.offset :])
                return _page("outputs", rows, request.offset, page)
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


def _named(observations: list[Observation], name: str) -> Observation:
    for observation in observations:
        if observation.id == name:
            return observation
    fault = f"There is no output {name[:40]!r}" if name else "read needs an id"
    raise RecoveryError(f"{fault}. The action list shows the ids.")


def _read(output: Output, request: Request, room: int) -> str:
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


def _matches(archive: Archive, scope: Iterable[Observation], request: Request, room: int) -> Iterator[str]:
    if not isinstance(request.query, str) or not request.query or "\n" in request.query:
        raise RecoveryError("search needs a query: text within one line.")
    needle = encode(request.query)
    found = ((observation, *match) for observation in scope for match in archive.output(observation).find(needle))
    for observation, line, position in islice(found, request.offset, None):
        yield f"{observation.id} L{line}{_matching_line(archive.output(observation), line, position, room - LABEL)}"


def _matching_line(output: Output, number: int, position: int, room: int) -> str:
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
