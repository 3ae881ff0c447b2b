"""The ways of sending less that a replay compares."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace

from prime_context import Config, Engine
from prime_context.wire.records import Json, Message, ToolResult

BASELINE, ENGINE = "none", "engine"
CUT_FROM, CUT_KEEPS = 24 * 1024, 3 * 1024
MASK_KEEPS = 10


@dataclass(frozen=True)
class Policy:
    """For one conversation."""

    view: Callable[[list[Message], int | None], list[Message]]
    """From a request and the window's size to what is sent: a record for each, after any that the policy adds."""
    tools: Sequence[Json] = ()
    """The definitions that it adds to every request."""


Policies = Mapping[str, Callable[[], AbstractContextManager[Policy]]]
"""By name, what opens a policy for a new conversation."""


def standard(config: Config) -> Policies:
    return {
        BASELINE: lambda: nullcontext(Policy(lambda request, _: request)),
        ENGINE: lambda: _engine(config),
        "cut": lambda: nullcontext(Policy(_cut)),
        "mask": lambda: nullcontext(Policy(_mask)),
    }


@contextmanager
def _engine(config: Config) -> Iterator[Policy]:
    with tempfile.TemporaryDirectory(prefix="pcbench-replay-") as home:
        engine = Engine("replay", home, config, cwd=home)
        yield Policy(lambda request, window: engine.view(request, window=window), engine.tools)


def _cut(request: list[Message], window: int | None) -> list[Message]:
    return [
        replace(m, text=f"{m.text[:CUT_KEEPS]}\n[cut]\n{m.text[-CUT_KEEPS:]}")
        if isinstance(m, ToolResult) and len(m.text) > CUT_FROM
        else m
        for m in request
    ]


def _mask(request: list[Message], window: int | None) -> list[Message]:
    view = list(request)
    for at, result in [(at, m) for at, m in enumerate(request) if isinstance(m, ToolResult)][:-MASK_KEEPS]:
        view[at] = ToolResult(result.call_id, "[omitted]")
    return view
