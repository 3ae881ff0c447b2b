"""An attempt's conversation, as the viewer and the ATIF export need it."""

from dataclasses import dataclass, field
from typing import Literal

from reports.data.schema import CallRow


@dataclass
class ToolUse:
    id: str
    tool: str
    arguments: dict[str, object]
    printed: str | None = None
    """What the tool returned; None if the attempt ended first."""
    seen: list[tuple[int, str]] = field(default_factory=list)
    """What the model was sent in its place, from which call on. Empty if no other text is on record."""
    first_sent: str | None = None
    """Its text in the first request that held it, if the gateway recorded one."""


@dataclass(frozen=True)
class Turn:
    speaker: Literal["user", "agent", "compaction"]
    text: str
    calls: list[CallRow]
    """The model calls that it took."""
    uses: list[ToolUse]
