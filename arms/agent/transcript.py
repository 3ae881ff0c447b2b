"""The append-only record of a conversation, and the history that the model is sent."""

import json
import os
import secrets
import uuid
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

from arms.protocols import ModelAccess
from prime_context.wire import session
from prime_context.wire.messages import unbound
from prime_context.wire.records import Assistant, Json, Message, Reply, ToolResult, User
from prime_context.wire.tree import Tree

SUMMARY = "The conversation so far was compacted into this summary:\n\n<summary>\n{}\n</summary>"
OMITTED = User("<omitted>Earlier messages are left out here, because they are too many to send.</omitted>")
MOST_LOADED = 8_000_000
"""Characters of history that are read back from a file: twice what the largest window holds."""


@dataclass(frozen=True)
class Start:
    """What a new transcript says of itself."""

    cwd: str = "/workspace"
    parent: Tree | None = None
    child: bool = False
    id: str = ""


def write_transcript(path: Path, start: Start, entries: Iterable[Json] = ()) -> Path:
    """A new file, which only its owner can read. It appears whole or not at all."""
    header = {"type": "session", "version": session.VERSION, "id": start.id or str(uuid.uuid4()), "timestamp": _now()}
    header["cwd"] = start.cwd
    if parent := start.parent:
        header = header if start.child else parent.header | header
        depth = parent.header.get("rlmDepth")
        header["rlmDepth"] = (depth if isinstance(depth, int) else 0) + start.child
        header |= {"parentSession": str(parent.file.absolute()), "parentSessionId": parent.header["id"]}
    partial = path.with_suffix(".partial")
    with open(partial, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.writelines(json.dumps(entry) + "\n" for entry in chain([header], entries))
    return partial.replace(path)


class Transcript:
    def __init__(self, path: Path, model: ModelAccess, tree: Tree | None = None, **setup: Any) -> None:
        """Continues the file, which may have been read already, from its last entry. If there is none, starts it.

        `setup` is recorded beside the model's name."""
        self.path = path
        self._model = model
        self._tree = tree or Tree(path if path.exists() else write_transcript(path, Start()))
        self.id: str = self._tree.header["id"]
        self.parent: str | None = self._tree.header.get("parentSessionId")
        """The id of the conversation that this one is a fork or a child of."""
        self.leaf = self._tree.leaf
        self.branch = ""
        """A name that changes only when the conversation moves in the tree."""
        self.measured = (0, 0)
        """The last request and its reply, as tokens and as a number of messages."""
        self._history: list[tuple[str, Message]] = []
        self._mend()
        self._load()
        self._append("model_change", provider=model.provider, modelId=model.model, **setup)

    @property
    def history(self) -> list[Message]:
        """The latest summary and everything after it."""
        return [message for _, message in self._history]

    @property
    def keyed_history(self) -> list[tuple[str, Message]]:
        return list(self._history)

    @property
    def tree(self) -> Tree:
        self._tree.refresh()
        return self._tree

    def entries(self, *types: str, after: str | None = None) -> Iterator[Json]:
        """The entries of these types on this branch, oldest first, whether compacted or not. Reads the file."""
        return self.tree.path(self.leaf, *types, after=after)

    def custom(self, kind: str) -> list[Json]:
        """What `add_custom` has stored on this branch, oldest first. Reads the file."""
        found = (entry.get("data") for entry in self.entries("custom") if entry.get("customType") == kind)
        return [data for data in found if isinstance(data, dict)]

    def add_user(self, text: str) -> None:
        self._add(User(text), session.write_user(User(text)))

    def add_reply(self, reply: Reply) -> None:
        self._add(reply.message, session.write_reply(reply, self._model.api, self._model.provider, self._model.model))
        self.measured = (reply.usage.total, len(self._history)) if reply.usage else (0, 0)

    def add_result(self, result: ToolResult, tool: str) -> None:
        self._add(result, session.write_result(result, tool))

    def add_hidden(self, kind: str, text: str) -> None:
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
        self._history, self.measured = [(key, User(SUMMARY.format(summary))), *kept], (0, 0)

    def add_branch(self, target: str, summary: str) -> None:
        """Go on from another entry, with a summary of the path that is left."""
        self._append("branch_summary", parentId=target, fromId=self.leaf, summary=summary)
        self._load()

    def settle(self) -> None:
        """Give a result to each call that an interruption left without one."""
        answered = set()
        for _, message in reversed(self._history):
            if not isinstance(message, ToolResult):
                calls = message.calls if isinstance(message, Assistant) else ()
                for call in (call for call in calls if call.id not in answered):
                    self.add_result(ToolResult(call.id, session.NO_RESULT, True), call.name)
                return
            answered.add(message.call_id)

    def _mend(self) -> None:
        """Make the file end with a whole line. Half of one holds nothing that could be read."""
        with self.path.open("r+b") as file:
            if self._tree.cut_at is not None:
                file.truncate(self._tree.cut_at)
            file.seek(-1, os.SEEK_END)
            if file.read() != b"\n":
                file.write(b"\n")

    def _load(self) -> None:
        tree, totals, compacted = self.tree, {}, -1

        def read(entry: Json) -> Message | None:
            nonlocal compacted
            if entry["type"] == "compaction":
                compacted = tree.position(entry["id"])
                return User(SUMMARY.format(entry["summary"]))
            if not isinstance(message := session.read_entry(entry), Assistant):
                return message
            stored = entry["message"]
            if (usage := session.read_usage(stored)) and tree.position(entry["id"]) > compacted:
                totals[entry["id"]] = usage.total
            # Reasoning is only for the model that wrote it, and the tools before it may have changed.
            same = (stored.get("api"), stored.get("model")) == (session.API_NAMES[self._model.api], self._model.model)
            return unbound(message) if same else replace(message, native=())

        self._history = _latest(tree.history(self.leaf, read))
        counted = [(totals[key], at) for at, (key, _) in enumerate(self._history, 1) if key in totals]
        self.measured = counted[-1] if counted and OMITTED not in self.history[:2] else (0, 0)
        self.branch = tree.branch(self.leaf)

    def _add(self, message: Message, stored: Json) -> None:
        stored["timestamp"] = int(datetime.now(UTC).timestamp() * 1000)
        self._history.append((self._append("message", message=stored), message))

    def _append(self, kind: str, **fields: Any) -> str:
        entry = {"type": kind, "id": secrets.token_hex(4), "parentId": self.leaf, **fields, "timestamp": _now()}
        with self.path.open("a") as file:
            file.write(json.dumps(entry) + "\n")
        self.leaf = str(entry["id"])
        return self.leaf


def _latest(history: Iterator[tuple[str, Message]]) -> list[tuple[str, Message]]:
    """All of a history or, of a huge one, its first message and its end."""
    first, kept, size, whole = next(history, None), deque[tuple[str, Message]](), 0, True
    if first is None:
        return []
    for pair in history:
        kept.append(pair)
        size += _size(pair[1])
        while kept and (size > MOST_LOADED or (not whole and isinstance(kept[0][1], ToolResult))):
            size, whole = size - _size(kept.popleft()[1]), False
    if whole:
        return [first, *kept]
    return ([first] if isinstance(first[1], User) else []) + [(kept[0][0] if kept else first[0], OMITTED), *kept]


def _size(message: Message) -> int:
    images = sum(len(image.data) for image in message.images) if isinstance(message, ToolResult) else 0
    calls = sum(len(call.arguments) for call in message.calls) if isinstance(message, Assistant) else 0
    # The constant stands for what a record itself takes.
    return 200 + len(message.text) + images + calls


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
