"""The judge's line to the harness: one line of JSON out, one back."""

import json
import os
import threading
from typing import IO, Any

from kit.compare import expect

_streams: list[IO[bytes]] = []
_lock = threading.Lock()


def connect() -> None:
    """Take standard input and output for ourselves, so that a `print` in a check does no harm."""
    _streams[:] = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)


def say(op: str, **arguments: Any) -> None:
    _streams[1].write(json.dumps({"op": op, **arguments}).encode() + b"\n")
    _streams[1].flush()


def hear() -> Any:
    return json.loads(_streams[0].readline())


def ask(op: str, **arguments: Any) -> dict[str, Any]:
    with _lock:
        say(op, **arguments)
        answer: dict[str, Any] = hear()
    expect("failed" not in answer, answer.get("failed", ""))
    return answer
