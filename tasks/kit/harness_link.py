"""The judge's line to the harness: one line of JSON out, one back."""

import json
import os
import threading
from typing import IO, Any

from kit.compare import expect

_streams: list[IO[bytes]] = []
_lock = threading.Lock()
_order: dict[str, Any] = {"patience": 1}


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


def hear_order() -> list[str]:
    """Wait for the next judgement. Gives the names of its checks, or none for all."""
    _order.update(hear())
    return list(_order["only"])


def lengthened(seconds: float) -> float:
    """A time limit for this judgement. A script's is longer, so that a busy machine gives the same result."""
    patience: int = _order["patience"]
    return seconds and seconds * patience


def ask(op: str, **arguments: Any) -> dict[str, Any]:
    with _lock:
        say(op, **arguments)
        answer: dict[str, Any] = hear()
    expect("failed" not in answer, answer.get("failed", ""))
    return answer
