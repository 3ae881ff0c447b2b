"""The append-only record of a conversation, and the history that the model is sent."""

import json
import secrets
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from arms.protocols import ModelAccess
from prime_context.wire import session
from prime_context.wire.messages import unbound
from prime_context.wire.records import Json, Message, Reply, ToolResult, User

SUMMARY = "The conversation so far was compacted into this summary:\n\n<summary>\n{}\n</summary>"


class Transcript:
    def __init__(self, path: Path, model: ModelAccess) -> None:
        self.id = str(uuid.uuid4())
        self._path = path
        self._model = model
        self._leaf: str | None = None
        self._history: list[tuple[str, Message]] = []
        self._write({"type": "session", "version": session.VERSION, "id": self.id, "cwd": "/workspace"})
        self._append("model_change", provider=model.provider, modelId=model.model)

    @property
    def history(self) -> list[Message]:
        """The latest summary and everything after it."""
        return [message for _, message in self._history]

    def add_user(self, text: str) -> None:
        self._add(User(text), session.write_user(User(text)))

    def add_reply(self, reply: Reply) -> None:
        self._add(reply.message, session.write_reply(reply, self._model.api, self._model.provider, self._model.model))

    def add_result(self, result: ToolResult, tool: str) -> None:
        self._add(result, session.write_result(result, tool))

    def add_hidden(self, kind: str, text: str) -> None:
        """A message that the model sees and the user does not."""
        self._history.append((self._append("custom_message", customType=kind, content=text, display=False), User(text)))

    def add_custom(self, kind: str, data: Json) -> None:
        """An extension's own record, which the model never sees."""
        self._append("custom", customType=kind, data=data)

    def add_compaction(self, summary: str, cut: int, tokens_before: int) -> None:
        """Put a summary in place of the first `cut` messages of the history."""
        kept = [(key, unbound(message)) for key, message in self._history[cut:]]
        key = secrets.token_hex(4)
        first_kept = kept[0][0] if kept else key
        self._append("compaction", id=key, summary=summary, firstKeptEntryId=first_kept, tokensBefore=tokens_before)
        self._history = [(key, User(SUMMARY.format(summary))), *kept]

    def _add(self, message: Message, stored: Json) -> None:
        stored["timestamp"] = int(datetime.now(UTC).timestamp() * 1000)
        self._history.append((self._append("message", message=stored), message))

    def _append(self, kind: str, **fields: Any) -> str:
        entry = {"type": kind, "id": secrets.token_hex(4), "parentId": self._leaf, **fields}
        self._write(entry)
        self._leaf = str(entry["id"])
        return self._leaf

    def _write(self, entry: Json) -> None:
        entry["timestamp"] = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        with self._path.open("a") as file:
            file.write(json.dumps(entry) + "\n")
