"""Which conversation each reply went to. It holds digests and ids, never text, and several proxies may share it."""

import sqlite3
import threading
from dataclasses import dataclass
from pathlib import Path

from prime_context.errors import BadInput
from prime_context.proxy.marks import Mark, Sender
from prime_context.proxy.summaries import SUMMARY

FORMAT = 2
SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS points (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL, alias TEXT, conversation TEXT NOT NULL, branch TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('asked', 'open', 'continued')));
CREATE INDEX IF NOT EXISTS by_key ON points (key);
CREATE INDEX IF NOT EXISTS by_alias ON points (alias);
CREATE INDEX IF NOT EXISTS by_conversation ON points (conversation);
"""
ADDED_COLUMNS = ("exact", "account", "system")
"""Format 2 adds these. They are NULL in the rows of format 1."""
SELECT = "SELECT id, conversation, branch, state, key, exact, account, system FROM points"
DELETED = ""
"""In place of the id of a conversation whose archive is gone."""


@dataclass(frozen=True, slots=True)
class Point:
    """A place in a conversation."""

    id: int
    conversation: str
    branch: str
    state: str
    """`asked` for the end of a request. A reply is `open` until a request goes on from it, then `continued`."""
    key: str
    exact: str | None
    account: str | None
    system: str | None

    def is_at(self, mark: Mark) -> bool:
        return self.exact == mark.exact if self.exact else self.key == mark.key

    def has_account(self, sender: Sender) -> bool:
        return self.account in (None, sender.account)

    def has_system(self, sender: Sender) -> bool:
        return self.system in (None, sender.system)


class Index:
    def __init__(self, path: Path) -> None:
        path.touch(0o600)
        self._lock = threading.Lock()
        self._database = sqlite3.connect(path, timeout=10, isolation_level=None, check_same_thread=False)
        try:
            if (found := self._run("PRAGMA user_version")[0][0]) > FORMAT:
                raise BadInput(f"{path} has format {found}; upgrade to open it")
            self._database.executescript(SCHEMA)
            self._upgrade()
        except sqlite3.Error as error:
            raise BadInput(f"cannot open {path}: {error}") from error

    def _upgrade(self) -> None:
        with self._database:
            # Two proxies may start at once.
            self._run("BEGIN IMMEDIATE")
            if self._run("PRAGMA user_version")[0][0] < FORMAT:
                for column in ADDED_COLUMNS:
                    self._run(f"ALTER TABLE points ADD COLUMN {column} TEXT")
                self._run(f"PRAGMA user_version = {FORMAT}")

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _run(self, statement: str, *values: object) -> list[sqlite3.Row]:
        with self._lock:
            return self._database.execute(statement, values).fetchall()

    def find(self, mark: Mark) -> list[Point]:
        """Newest first."""
        rows = self._run(f"{SELECT} WHERE key = ? OR alias = ? ORDER BY id DESC", mark.key, mark.alias)
        return [Point(*row) for row in rows]

    def points_of(self, conversation: str, most: int = -1) -> list[Point]:
        """Newest first."""
        rows = self._run(f"{SELECT} WHERE conversation = ? ORDER BY id DESC LIMIT ?", conversation, most)
        return [Point(*row) for row in rows]

    def is_last_reply(self, point: Point) -> bool:
        select = "SELECT 1 FROM points WHERE conversation = ? AND id > ? AND state != 'asked' LIMIT 1"
        return not self._run(select, point.conversation, point.id)

    def summaries(self) -> set[str]:
        return {row[0] for row in self._run(f"SELECT alias FROM points WHERE alias GLOB '{SUMMARY}*'")}

    def add(self, mark: Mark, conversation: str, branch: str, state: str, sender: Sender) -> None:
        values = (mark.key, mark.alias, conversation, branch, state, mark.exact, sender.account, sender.system)
        self._run("INSERT INTO points VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", *values)

    def claim(self, point: Point) -> bool:
        """Of two requests that could go on from a reply, only one does."""
        return bool(
            self._run("UPDATE points SET state = 'continued' WHERE id = ? AND state = 'open' RETURNING id", point.id)
        )

    def release(self, point: Point) -> None:
        self._run("UPDATE points SET state = 'open' WHERE id = ? AND conversation = ?", point.id, point.conversation)

    def is_behind(self, point: Point) -> bool:
        """Whether its branch has gone on from a later reply. One that nobody went on from may have been an aside."""
        select = "SELECT 1 FROM points WHERE conversation = ? AND id > ? AND branch = ? AND state = 'continued' LIMIT 1"
        return bool(self._run(select, point.conversation, point.id, point.branch))

    def conversations(self) -> list[str]:
        return [row[0] for row in self._run("SELECT DISTINCT conversation FROM points")]

    def forget(self, conversation: str) -> None:
        """What it shared with another is kept. Were it resumed, it would otherwise pass for a branch of that one."""
        self._run(
            """UPDATE points SET conversation = ?, state = 'continued' WHERE conversation = ? AND EXISTS (
                SELECT 1 FROM points AS other WHERE (other.key = points.key OR other.alias = points.alias)
                AND other.conversation NOT IN (?, ?))""",
            *(DELETED, conversation) * 2,
        )
        self._run("DELETE FROM points WHERE conversation = ?", conversation)
