"""The changes that the user, or the model, can make to the snapshot."""

from prime_context.archive.output import encode
from prime_context.errors import BadInput
from prime_context.recovery.access import ArchiveAccess
from prime_context.snapshot.state import Entry, Snapshot
from prime_context.wire.records import Json

TEXT_BYTES = 300
MOST_ITEMS = 20
MOST_PINS = 10


def edit(access: ArchiveAccess, verb: str, rest: str, *, by_user: bool) -> str:
    """Make a change on the current branch, and say what it was."""
    text = " ".join(rest.split())
    if verb not in ("focus", "add", "done", "pin", "unpin") or not text:
        raise BadInput("Give one of: focus TEXT, focus clear, add TEXT, done ID, pin ID, unpin ID.")
    if len(encode(text)) > TEXT_BYTES:
        raise BadInput(f"The text is over {TEXT_BYTES} bytes.")
    with access.archive.writing():
        fact, reply = _change(access, access.timeline.catch_up().snapshot, verb, text, by_user)
        # The model knows about its own changes, but needs an anchor to learn of the user's.
        access.timeline.edit([fact, {"set": {"anchored": True}}] if by_user else [fact])
    return reply


def _change(access: ArchiveAccess, snapshot: Snapshot, verb: str, text: str, by_user: bool) -> tuple[Json, str]:
    match verb:
        case "focus" if text == "clear":
            return {"drop": "focus"}, "Cleared the focus."
        case "focus":
            return {"set": {"focus": text}}, "Set the focus."
        case "add":
            if len(snapshot.items) >= MOST_ITEMS:
                raise BadInput(f"{MOST_ITEMS} items are open already. Close one with done.")
            return {"add": text}, f"Added t{snapshot.items_made + 1}."
        case "done":
            # Only the user may lift a constraint: a model could be talked into it by a tool's output.
            _require(text, snapshot.items + snapshot.constraints if by_user else snapshot.items, "open")
            return {"drop": text}, f"Closed {text}."
        case "pin":
            found = access.named(text)
            if sum(pin.id != text for pin in snapshot.pins) >= MOST_PINS:
                raise BadInput(f"{MOST_PINS} outputs are pinned already. Unpin one.")
            return {"pin": text, "call": found.observation.call}, f"Pinned {text}."
        case _:
            _require(text, snapshot.pins, "pinned")
            return {"drop": text}, f"Unpinned {text}."


def _require(name: str, entries: tuple[Entry, ...], state: str) -> None:
    if name not in (names := [entry.id for entry in entries]):
        raise BadInput(f"{name[:40]!r} is not {state}. {state.capitalize()}: {', '.join(names) or 'nothing'}.")
