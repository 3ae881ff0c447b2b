"""Tells a log's kind from its content, and reads it."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from prime_context.wire.content import MALFORMED, WireError
from prime_context.wire.logs import atif, claude_code, codex, message_list, pi
from prime_context.wire.logs.calls import Log
from prime_context.wire.logs.packed import DAMAGED, open_log
from prime_context.wire.tree import MOST_LINE_BYTES, bounded_lines

FIRST_LINES = 5
"""How far to look for a line that shows the kind; the first may be damaged."""
MOST_DOCUMENT_BYTES = 256 * 2**20
"""For a file that is one JSON value, and so cannot be read in parts."""

LineReader = Callable[[Iterable[bytes]], Log]


class NotALog(WireError):
    """A sound file of some other kind."""


def read_log(path: Path) -> Log:
    """Raises `WireError`, with the file's name, if none of it can be used."""
    try:
        with open_log(path) as file:
            read = _line_reader(path, islice(_lines(file), FIRST_LINES))
            file.seek(0)
            return read(_lines(file)) if read else _read_document(file.read(MOST_DOCUMENT_BYTES + 1))
    except WireError as error:
        raise type(error)(f"{path}: {str(error).removeprefix(f'{path}: ')}") from error
    except DAMAGED as error:
        raise WireError(f"{path}: the compressed file is damaged or cut short") from error
    except OSError as error:
        raise WireError(f"{path}: {error.strerror or error}") from error


def _lines(file: IO[bytes]) -> Iterator[bytes]:
    """One that is too long to hold reads as a damaged one."""
    return (b"?" if line is None else line for _, line in bounded_lines(file, MOST_LINE_BYTES))


def _line_reader(path: Path, lines: Iterable[bytes]) -> LineReader | None:
    for number, line in enumerate(filter(bytes.strip, lines)):
        with suppress(*MALFORMED):
            entry = json.loads(line)
            if pi.recognises(entry):
                return partial(pi.read, path)
            if claude_code.recognises(entry):
                return claude_code.read
            if codex.recognises(entry):
                return codex.read
            # Further down, it would be the last element of an array.
            if number == 0 and message_list.is_message(entry):
                return message_list.read_one_a_line
    return None


def _read_document(data: bytes) -> Log:
    if len(data) > MOST_DOCUMENT_BYTES:
        raise NotALog(f"over {MOST_DOCUMENT_BYTES // 2**20} MiB, the limit for a log that is not JSON Lines")
    other = NotALog("not a log of pi, Prime Agent, Claude Code or Codex, an ATIF trajectory or a list of messages")
    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" or not error.doc.lstrip().startswith(("{", "[")):
            raise other from error
        raise WireError(f"line {error.lineno} is damaged, at column {error.colno}") from error
    except UnicodeDecodeError as error:
        raise NotALog("not UTF-8 text") from error
    except MALFORMED as error:
        raise other from error
    if not isinstance(document, dict):
        document = {"messages": document}
    try:
        if atif.recognises(document):
            return atif.read(document)
        if message_list.recognises(document):
            return message_list.read(document)
    except WireError:
        raise
    except MALFORMED as error:
        raise other from error
    raise other
