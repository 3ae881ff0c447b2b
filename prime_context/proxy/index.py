"""Which conversation each reply went to. It holds digests and ids, never text, and several proxies may share it."""

import sqlite3
import threading
from dataclasses import dataclass
from pathlib import Path

from prime_context.errors import BadInput
from prime_context.proxy.marks import Mark
from prime_context.proxy.summaries import SUMMARY

FORMAT = 1
SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS points (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL, alias TEXT, conversation TEXT NOT NULL, branch TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('asked', 'open', 'continued')));
CREATE INDEX IF NOT EXISTS by_key ON points (key);
CREATE INDEX IF NOT EXISTS by_alias ON points (alias);
CREATE INDEX IF NOT EXISTS by_conversation ON points (conversation);
PRAGMA user_version = {FORMAT};
"""


@dataclass(frozen=True, slots=True)
class Point:
    """A place in a conversation."""

    id: int
    conversation: str
    branch: str
    state: str
    """`asked` for the end of a request. A reply is `open` until a request goes on from it, then `continued`."""


class Index:
    def __init__(self, path: Path) -> None:
        path.touch(0o600)
        self._lock = threading.Lock()
        self._database = sqlite3.connect(path, timeout=10, isolation_level=None, check_same_thread=False)
        try:
            if (found := self._run("PRAGMA user_version")[0][0]) > FORMAT:
                raise BadInput(f"{path} has format {found}; upgrade to open it")
            self._database.executescript(SCHEMA)
        except sqlite3.Error as error:
            raise BadInput(f"cannot open {path}: {error}") from error

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _run(self, statement: str, *values: object) -> list[sqlite3.Row]:
        with self._lock:
            return self._database.execute(statement, values).fetchall()

    def find(self, mark: Mark) -> list[Point]:
        """Newest first."""
        select = "SELECT id, conversation, branch, state FROM points WHERE key = ? OR alias = ? ORDER BY id DESC"
        return [Point(*row) for row in self._run(select, mark.key, mark.alias)]

    def summaries(self) -> set[str]:
        return {row[0] for row in self._run(f"SELECT alias FROM points WHERE alias GLOB '{SUMMARY}*'")}

    def add(self, mark: Mark, conversation: str, branch: str, state: str) -> None:
        self._run("INSERT INTO points VALUES (NULL, ?, ?, ?, ?, ?)", mark.key, mark.alias, conversation, branch, state)

    def claim(self, point: Point) -> bool:
        """Of two requests that could go on from a reply, only one does."""
        return bool(
            self._run("UPDATE points SET state = 'continued' WHERE id = ? AND state = 'open' RETURNING id", point.id)
        )

    def release(self, point: Point) -> None:
        self._run("UPDATE points SET state = 'open' WHERE id = ?", point.id)

    def is_behind(self, point: Point) -> bool:
        """Whether its branch has gone on from a later reply. One that nobody went on from may have been an aside."""
        select = "SELECT 1 FROM points WHERE conversation = ? AND id > ? AND branch = ? AND state = 'continued' LIMIT 1"
        return bool(self._run(select, point.conversation, point.id, point.branch))

    def conversations(self) -> list[str]:
        return [row[0] for row in self._run("SELECT DISTINCT conversation FROM points")]

    def forget(self, conversation: str) -> None:
        self._run("DELETE FROM points WHERE conversation = ?", conversation)
