"""The engine of one conversation, as every front uses it."""

import copy
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from prime_context import recovery
from prime_context.archive import Archive, Header
from prime_context.chat_view import write_view
from prime_context.config import Config
from prime_context.errors import BadInput
from prime_context.prompt import POLICY, TOOL, with_policy
from prime_context.turn import Ask
from prime_context.views.projector import Projector
from prime_context.wire.chat import read_message, write_tool
from prime_context.wire.records import Json, Message, Tool

log = logging.getLogger(__name__)


class Engine:
    """The engine of one conversation. Calls may come from any thread, one at a time."""

    def __init__(
        self,
        conversation_id: str,
        home: str | os.PathLike[str] | None = None,
        config: Config | Mapping[str, Any] | None = None,
        *,
        cwd: str | os.PathLike[str] | None = None,
        parent: str | None = None,
        ask: Ask | None = None,
        wide_recall: bool = True,
    ) -> None:
        self.cwd = Path(cwd or ".").resolve()
        self.parent, self.ask, self.wide_recall = parent, ask, wide_recall
        self.config = Config.model_validate(config or {})
        home = home or os.environ.get("PRIME_CONTEXT_HOME") or Path.home() / ".prime/agent/prime-context"
        header = Header(conversation_id, TOOL, POLICY if self.config.system_policy else "")
        self._archive = Archive(Path(home).absolute(), header)
        self._projector = Projector(self._archive, self.config)
        try:
            # Read first: an archive that cannot be written still says what was frozen.
            self._archive.refresh()
            with self._archive.writing():
                pass
        except OSError as error:
            log.warning("Cannot open the archive %s: %s", self._archive.folder, error)

    @property
    def tool(self) -> Tool:
        """The recovery tool, as it was when the conversation began."""
        return copy.deepcopy(self._archive.header.tool)

    @property
    def tools(self) -> list[Json]:
        """The Chat Completions definitions to add to each request."""
        return [write_tool(self.tool)]

    def project(
        self, messages: Sequence[Json], *, purpose: str = "solve", window: int | None = None, branch: str | None = None
    ) -> list[Json]:
        """`view` for Chat Completions messages. The input is not changed."""
        records = [read_message(message) for message in messages]
        return write_view(messages, records, self.view(records, purpose=purpose, window=window, branch=branch))

    def view(
        self,
        messages: Sequence[Message],
        *,
        purpose: str = "solve",
        window: int | None = None,
        branch: str | None = None,
    ) -> list[Message]:
        """What to send for this history: a record for each, after a new System record if the policy needs one."""
        return with_policy(self._projector.project(messages, window).messages, self._archive.header.policy)

    def recover(self, arguments: Mapping[str, Any]) -> str:
        """Answer a call of the recovery tool. Raises `RecoveryError` on a bad request."""
        return recovery.recover(self._archive, arguments, self.config.read_max_bytes)

    def answer(self, arguments: Mapping[str, Any]) -> recovery.Answer:
        """`recover`, with the images that `inspect` shows again."""
        return recovery.Answer(self.recover(arguments))

    def command(self, line: str) -> str:
        """Run what follows `/pc`. Raises `BadInput` on a mistake."""
        raise BadInput(f"unknown command {line!r}")

    def observe(self, call_id: str, path: str | os.PathLike[str]) -> None:
        """Archive the complete output of a call whose result the host cut. Call it before that result's first view."""
        self._projector.observe(call_id, path)
