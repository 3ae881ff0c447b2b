"""What `status` and `doctor` say."""

import json
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import get_args

from prime_context.advice import Advisor
from prime_context.archive.additions import Additions
from prime_context.archive.catalog import descendants, faults_on_record, read_archive
from prime_context.archive.journal import Archive, ViewKind
from prime_context.archive.output import encode
from prime_context.recovery.access import ArchiveAccess
from prime_context.settings import LoadedSettings
from prime_context.wire.records import Json

BUCKETS = ("input", "cache_read", "cache_write", "output")
ADDITIONS = {
    "anchor": "anchors",
    "goal": "goals folded",
    "skill": "skills",
    "distillation": "distillations",
    "hint": "hints",
}
ACTIONS = ("list", "read", "search", "inspect", "recall", "status", "update")


def amount(size: int) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"


def status(access: ArchiveAccess, settings: LoadedSettings, advisor: Advisor, enabled: bool) -> str:
    """How often each mechanism fired, including those that never did."""
    archive = access.archive
    observations = archive.observations.values()
    views = Counter(observation.view_kind for observation in observations)
    shown = sum(o.size if o.view is None else len(encode(o.view)) for o in observations)
    rebuilt = access.timeline.catch_up().rebuilds
    added = Additions(archive).counts()
    recoveries = Counter(note["action"] for note in archive.notes["recovery"])
    rows = {
        "Conversation": archive.header.conversation,
        "Archive": str(archive.folder),
        "Mode": "on" if enabled else "off",
        "Outputs": f"{len(observations)}, {amount(sum(o.size for o in observations))}, shown in {amount(shown)}",
        "Views": _counts(
            {kind: views[kind] for kind in get_args(ViewKind)}
            | {"images left out": sum(len(o.images) for o in observations if o.image_note)}
        ),
        "Rebuilds": _counts({"compactions": rebuilt["compaction"], "changes of branch": rebuilt["branch"]}),
        "Added": _counts({name: added[kind] for kind, name in ADDITIONS.items()}),
        "Recovery": _counts({action: recoveries[action] for action in ACTIONS}),
        "Advice": _counts(advisor.counts()),
    }
    if archive.notes["inherited"]:
        note = archive.notes["inherited"][0]
        imported = f", with {note['observations']} of the outputs and their counts" if note["as"] == "fork" else ""
        rows["Parent"] = f"{access.parent}{imported}"
    rows["Usage"] = _usage([archive])
    family = []
    for relative in descendants(access.home, archive.header.conversation):
        with suppress(OSError):
            family.append(read_archive(access.home, relative.id))
    if family:
        rows["Children, forks"] = f"{len(family)}; {_usage(family)}"
        rows["In all"] = _usage([archive, *family])
    lines = [*rows.items(), *(("Problem", fault) for fault in settings.faults)]
    return "\n".join(f"{name + ':':<17}{value}" for name, value in lines)


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items())


def _usage(archives: list[Archive]) -> str:
    if not (notes := [note for archive in archives for note in archive.notes["usage"]]):
        return "none reported"
    tokens = {bucket.replace("_", " "): sum(note[bucket] for note in notes) for bucket in BUCKETS}
    return f"calls {len(notes)} ({_counts(Counter(note['purpose'] for note in notes))}); tokens: {_counts(tokens)}"


def doctor(home: Path, cwd: Path, settings: LoadedSettings, advisor: Advisor, own_fault: Json | None = None) -> str:
    """Lists this process's archive fault, `own_fault`, and those that other processes recorded for the project."""
    faults = {fault["conversation"]: fault for fault in faults_on_record(home) if fault["cwd"] == str(cwd)}
    if own_fault and own_fault["count"]:
        faults[own_fault["conversation"]] = own_fault
    problems = [*settings.problems, *advisor.problems(), *_unwritable(home / "sessions")]
    problems += [
        f"the archive of {name} could not be used, so results went through whole"
        f" (faults: {fault['count']}, the last at {fault['time']}): {fault['error']}"
        for name, fault in faults.items()
    ]
    return "\n".join(
        [
            f"Archives: {home / 'sessions'}",
            f"Project:  {cwd} ({'trusted' if settings.trusted else 'not trusted'})",
            f"Settings: {', '.join(map(str, settings.files)) or 'no file read'}",
            *(f"  {key} = {json.dumps(value)}" for key, value in settings.config.model_dump().items()),
            *([f"Problem: {problem}" for problem in problems] or ["No problems."]),
        ]
    )


def _unwritable(folder: Path) -> list[str]:
    """Tries a write, because a home that cannot be written cannot hold a record of its faults either."""
    try:
        with tempfile.TemporaryFile(dir=next(path for path in (folder, *folder.parents) if path.exists())) as file:
            file.write(b"probe")
    except OSError as error:
        return [f"nothing can be archived in {folder}, so results go through whole: {error.strerror}"]
    return []
