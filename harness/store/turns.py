"""Joins an attempt's transcript with what the gateway metered and saw."""

from collections import defaultdict, deque
from pathlib import Path

from arms.protocols import RECOVERY_TOOL, TRANSCRIPT
from harness.errors import BadInput
from harness.store.folder import ATTEMPTS
from harness.store.records import RESULT_FILE, attempt_name, load_result
from harness.store.sent_results import SEEN_FILE, read_sent_results
from prime_context.wire.content import arguments_object
from prime_context.wire.records import Assistant, ToolResult, User
from prime_context.wire.session import Summary, read_messages
from reports.data.schema import AttemptKey, CallRow
from reports.data.turns import ToolUse, Turn

RECOVERY_ID = "recovery_"
"""Begins the id of each call that the scripted model makes to get hidden output back."""


def attempt_folder(run: Path, key: AttemptKey) -> Path | None:
    """None for an attempt that has no transcript, such as an imported one."""
    attempts = (run / ATTEMPTS).resolve()
    folder = (attempts / attempt_name(key)).resolve()
    # The names come from a table, which may be a stranger's.
    found = folder.parent == attempts and all((folder / name).is_file() for name in (TRANSCRIPT, RESULT_FILE))
    return folder if found else None


def read_turns(folder: Path) -> list[Turn]:
    calls = deque(load_result(folder).calls)
    try:
        messages = list(read_messages(folder / TRANSCRIPT))
        sent = list(read_sent_results(folder / SEEN_FILE))
    except (ValueError, KeyError) as error:
        raise BadInput(f"{folder} is damaged: {error}") from error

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
    return turns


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
