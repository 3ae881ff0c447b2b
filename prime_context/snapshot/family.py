"""What a conversation gets from its parent. A fork goes on with the parent's history; a child starts its own."""

from collections.abc import Sequence
from pathlib import Path

from prime_context.archive import additions
from prime_context.archive.catalog import OwnArchive, read_archive
from prime_context.snapshot import timeline as timelines
from prime_context.snapshot.timeline import Names, Timeline
from prime_context.snapshot.words import is_summary
from prime_context.wire.records import Assistant, Message, User

NOTE = "inherited"


def inherit(
    archive: OwnArchive, timeline: Timeline, home: Path, parent_id: str, messages: Sequence[Message], names: Names
) -> None:
    """On a conversation's first request, copy a fork's archive or a child's task from the parent. Raises `OSError`."""
    if archive.notes[NOTE] or len(timeline.nodes) > 1 or not any(names.marks):
        return
    with archive.writing():
        if archive.notes[NOTE] or len(timeline.catch_up().nodes) > 1:
            return
        parent = read_archive(home, parent_id)
        past = Timeline(parent).catch_up()
        goes_on = (isinstance(m, Assistant) or (isinstance(m, User) and is_summary(m.text)) for m in messages)
        if len(past.nodes) == 1:
            kind = "nothing"
        elif (past.known(names.keys)[1].key or any(goes_on)) and not archive.observations:
            kind = "fork"
            archive.take_over(parent.folder, (timelines.NOTE, additions.NOTE))
            # The fork may begin long before the parent's last compaction.
            timeline.set_summarised(False)
        else:
            kind = "child"
            timeline.edit(past.snapshot.for_child())
        archive.note(NOTE, {"as": kind, "observations": len(archive.observations) if kind == "fork" else 0})
