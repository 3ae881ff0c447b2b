"""Which archived outputs a conversation may read: its task's, its own, its parent's and its project's."""

import hashlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from prime_context.archive.catalog import OwnArchive, conversations, read_archive
from prime_context.archive.journal import Archive, Observation
from prime_context.archive.output import ArchivedOutput, encode
from prime_context.errors import BadInput
from prime_context.snapshot.timeline import Timeline

log = logging.getLogger(__name__)

SCOPES = ("task", "conversation", "parent", "project")


@dataclass(frozen=True, slots=True)
class Found:
    name: str
    """Such as `obs_3`, or `parent/obs_3` for an output of another conversation."""
    archive: Archive
    observation: Observation

    @property
    def output(self) -> ArchivedOutput:
        return self.archive.output(self.observation)


@dataclass(frozen=True, slots=True)
class ArchiveAccess:
    archive: OwnArchive
    timeline: Timeline
    home: Path
    cwd: Path
    parent: str | None
    wide: bool
    """Whether other conversations may be looked into at all."""

    @property
    def has_parent(self) -> bool:
        return self.wide and self.parent is not None

    def named(self, name: str) -> Found:
        handle, _, own_name = name.rpartition("/")
        archive: Archive | None = self.archive
        if handle:
            other = self._others("parent" if handle == "parent" else "project").get(handle)
            archive = None if other is None else read_archive(self.home, other)
        if archive and (observation := next((o for o in archive.observations.values() if o.id == own_name), None)):
            return Found(name, archive, observation)
        fault = f"There is no output {name[:40]!r}" if name else "This needs an id"
        raise BadInput(f"{fault}. The action list shows the ids.")

    def outputs(self, scope: str) -> Iterator[Found]:
        """The newest first."""
        on_branch = {node.result for node in self.timeline.catch_up().head.path()} if scope == "task" else None
        for prefix, archive in self._archives(scope):
            for number, observation in sorted(archive.observations.items(), reverse=True):
                if on_branch is None or number in on_branch:
                    yield Found(prefix + observation.id, archive, observation)

    def words(self, scope: str) -> Iterator[str]:
        """The user's requests and constraints as they were noted, also those that the snapshot has no room for."""
        for _, archive in self._archives(scope):
            timeline = (self.timeline if archive is self.archive else Timeline(archive)).catch_up()
            nodes = timeline.head.path() if scope == "task" else reversed(timeline.nodes.values())
            said = (fact.get("constraint") or fact.get("said") for node in nodes for fact in node.facts)
            yield from dict.fromkeys(" ".join(text.split()) for text in said if text)

    def _archives(self, scope: str) -> Iterator[tuple[str, Archive]]:
        if scope not in SCOPES:
            raise BadInput(f"recall takes one of these as its id: {', '.join(SCOPES)}.")
        if scope in ("task", "conversation"):
            yield "", self.archive
            return
        for handle, other in self._others(scope).items():
            try:
                yield f"{handle}/", read_archive(self.home, other)
            except OSError as error:
                log.warning("Recall leaves out the conversation %r: %s", other, error)

    def _others(self, scope: str) -> dict[str, str]:
        """Conversation ids by handle."""
        if not self.wide:
            raise BadInput("Recall beyond this conversation is off. Only the user can turn it on.")
        if scope == "parent":
            if self.parent is None:
                raise BadInput("This conversation has no parent.")
            return {"parent": self.parent}
        here = (other for other in conversations(self.home) if other.cwd == str(self.cwd))
        others = (other.id for other in here if other.folder != self.archive.folder)
        return {hashlib.sha256(encode(other)).hexdigest()[:8]: other for other in others}
