"""The ways of sending less that a replay compares."""

import functools
import io
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace

from arms.agent.bash import MOST_CHARACTERS, cut_middle
from arms.agent.mask import masked
from arms.definition import load_arms
from prime_context import Config, Engine, RecoveryError
from prime_context.wire.records import Json, Message, Tool, ToolResult

BASELINE, ENGINE = "none", "engine"


@dataclass(frozen=True)
class Policy:
    """For one conversation."""

    view: Callable[[list[Message], int | None], list[Message]]
    """From a request and the window's size to what is sent: a record for each, after any that the policy adds."""
    tools: tuple[Tool, ...] = ()
    """The definitions that it adds to every request."""
    recover: Callable[[Json], str] | None = None
    """Answers a call of the recovery tool, if the policy offers it."""


Policies = Mapping[str, Callable[[], AbstractContextManager[Policy]]]
"""By name, what opens a policy for a new conversation."""


def standard(config: Config) -> Policies:
    """`cut` and `mask` are what the built-in arms `truncate` and `mask` do."""
    truncate, mask = (arm.settings for arm in load_arms(["truncate", "mask"]))
    return {
        BASELINE: lambda: nullcontext(Policy(lambda request, _: request)),
        ENGINE: lambda: _engine(config),
        "cut": lambda: nullcontext(_cut(truncate.max_result_characters or MOST_CHARACTERS)),
        "mask": lambda: nullcontext(Policy(lambda request, _: masked(request, mask.keep_results or 0))),
    }


@contextmanager
def _engine(config: Config) -> Iterator[Policy]:
    with tempfile.TemporaryDirectory(prefix="pcbench-replay-") as home:
        engine = Engine("replay", home, config, cwd=home)

        def recover(arguments: Json) -> str:
            try:
                return engine.recover(arguments)
            except RecoveryError as error:
                return str(error)

        yield Policy(lambda request, window: engine.view(request, window=window), (engine.tool,), recover)


def _cut(most: int) -> Policy:
    @functools.cache
    def cut(result: ToolResult) -> ToolResult:
        text, whole = cut_middle(io.BytesIO(result.text.encode(errors="replace")), most)
        return result if whole else replace(result, text=text)

    return Policy(lambda request, _: [cut(m) if isinstance(m, ToolResult) else m for m in request])
