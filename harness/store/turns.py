"""Joins an attempt's transcript with what the gateway metered and saw."""

import os
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from pathlib import Path

from arms.protocols import RECOVERY_TOOL, TRANSCRIPT
from harness.errors import BadInput
from harness.store.folder import ATTEMPTS, LATER_STAGE
from harness.store.records import RESULT_FILE, attempt_name, load_result
from harness.store.sent_results import SEEN_FILE, read_sent_results
from prime_context.wire.content import MALFORMED, arguments_object
from prime_context.wire.records import Assistant, Message, ToolResult, User
from prime_context.wire.session import Summary, read_messages
from reports.data.schema import AttemptKey, CallRow
from reports.data.turns import ToolUse, Turn

RECOVERY_ID = "recovery_"
"""Begins the id of each call that the scripted model makes to get hidden output back."""


def attempt_folder(run: Path, key: AttemptKey) -> Path | None:
    """None for an attempt that has no folder, such as an imported one."""
    attempts = (run / ATTEMPTS).resolve()
    # The names come from a table, which may be a stranger's.
    folder = attempts / attempt_name(key)
    return folder if folder.parent == attempts and os.path.isdir(folder) and not folder.is_symlink() else None


def own_path(folder: Path, name: str) -> Path:
    """A path in an attempt's folder that is safe to read: a link could lead to any file of the reader's."""
    path = folder / name
    if path.is_symlink() or path.is_fifo():
        raise BadInput(f"{path} is a link or a pipe, so it is not read")
    return path


def has_turns(folder: Path) -> bool:
    """Whether the attempt has ended and left a transcript."""
    return all((folder / name).is_file() for name in (TRANSCRIPT, RESULT_FILE))


def read_turns(folder: Path, calls: Sequence[CallRow] | None = None) -> list[Turn]:
    """`calls` stands in for the attempt's own record, which one that was killed lacks."""
    waiting = deque(load_result(folder).calls if calls is None else calls)
    try:
        turns = _turns((message for path in _transcripts(folder) for message in read_messages(path)), waiting)
        _add_what_was_sent(turns, read_sent_results(own_path(folder, SEEN_FILE)))
    except MALFORMED as error:
        raise BadInput(f"{folder} is damaged: {error}") from error
    return turns


def _transcripts(folder: Path) -> list[Path]:
    """In order. A stage that begins a new conversation has a folder of its own."""
    later = (path.parent.name for path in folder.glob(f"{LATER_STAGE}*/{TRANSCRIPT}"))
    names = sorted(later, key=lambda name: (len(name), name))
    return [own_path(each, TRANSCRIPT) for each in (folder, *(own_path(folder, name) for name in names))]


def _turns(messages: Iterable[Message | Summary], calls: deque[CallRow]) -> list[Turn]:
    turns: list[Turn] = []
    for message in messages:
        if isinstance(message, User):
            turns.append(Turn("user", message.text, [], []))
        elif isinstance(message, Summary):
            turns.append(Turn("compaction", message.text, _take_summary(calls), []))
        elif isinstance(message, Assistant):
            uses = [ToolUse(call.id, call.name, arguments_object(call.arguments)) for call in message.calls]
            turns.append(Turn("agent", message.text, _take_reply(calls, message), uses))
        elif isinstance(message, ToolResult) and turns:
            for use in [use for use in turns[-1].uses if use.id == message.call_id and use.printed is None][:1]:
                use.printed = message.text
    return turns


def _add_what_was_sent(turns: list[Turn], sent: Iterable[tuple[str, int, str]]) -> None:
    made: dict[str, list[tuple[int, ToolUse]]] = defaultdict(list)
    for turn in turns:
        for use in turn.uses:
            # On the Responses API, pi stores an item's id after the call's.
            made[use.id.partition("|")[0]].append((turn.calls[-1].call if turn.calls else 0, use))
    for call_id, call, text in sent:
        for use in [use for number, use in made[call_id] if number < call][-1:]:
            if use.first_sent is None:
                use.first_sent = text
            if use.seen or text != use.printed:
                use.seen.append((call, text))


def _take_reply(calls: deque[CallRow], reply: Assistant) -> list[CallRow]:
    """The call behind a reply, with what led up to it: calls that broke off, side calls and a proxy's recoveries."""
    recovering = any(call.name == RECOVERY_TOOL or call.id.startswith(RECOVERY_ID) for call in reply.calls)
    taken = []
    while calls:
        taken.append(call := calls.popleft())
        if call.error is None and (call.purpose == "solve" or (call.purpose == "recovery" and recovering)):
            break
    return taken


def _take_summary(calls: deque[CallRow]) -> list[CallRow]:
    """A summary may take two calls."""
    taken = []
    while calls and calls[0].purpose not in ("solve", "recovery"):
        taken.append(calls.popleft())
    return taken
