"""Shortens (folds) the message that a host repeats to send the model back to its goal."""

import re
from collections.abc import Iterator, Sequence

from prime_context.wire.records import Message, User

OPEN, CLOSE = "<goal_context>", "</goal_context>"
SAME = f"{OPEN}Continue with the goal as above."
EARLIER = f"{OPEN}An earlier continuation of the goal.{CLOSE}"
CHANGES_CHARACTERS = 200


def is_goal(text: str) -> bool:
    return text.startswith(OPEN) and text.rstrip().endswith(CLOSE)


def objective(text: str) -> str:
    return text.partition("<objective>")[2].rpartition("</objective>")[0].strip()


def _shape(text: str) -> tuple[str, str]:
    """What two continuations share if only their counters differ."""
    return objective(text), re.sub(r"\d[\d,.]*", "0", text)


def folds(view: Sequence[Message], unsent: int, compacted: bool) -> Iterator[tuple[int, str]]:
    """A short replacement for each unsent goal message that repeats an earlier one. `view` has earlier folds."""
    if not any(isinstance(message, User) and is_goal(message.text) for message in view[unsent:]):
        return
    goals = [(at, m.text) for at, m in enumerate(view) if isinstance(m, User) and is_goal(m.text)]
    if compacted:
        latest = {_shape(text): at for at, text in goals}
        yield from ((at, EARLIER) for at, text in goals if unsent <= at < latest[_shape(text)] and _pays(EARLIER, text))
        return
    whole = ""
    for at, text in goals:
        if at >= unsent and (line := _one_line(text, whole)):
            yield at, line
        elif text != EARLIER and not text.startswith(SAME):
            whole = text


def _one_line(text: str, whole: str) -> str:
    """Nothing is lost: the line carries every line that differs from the whole message above."""
    if _shape(text) != _shape(whole):
        return ""
    pairs = zip(text.split("\n"), whole.split("\n"), strict=True)
    changes = "; ".join(new.replace(OPEN, "").replace(CLOSE, "").strip("- \r") for new, old in pairs if new != old)
    line = f"{SAME} Now: {changes}{CLOSE}" if changes else SAME + CLOSE
    return line if len(changes) <= CHANGES_CHARACTERS and _pays(line, text) else ""


def _pays(line: str, text: str) -> bool:
    return len(line) < len(text)
