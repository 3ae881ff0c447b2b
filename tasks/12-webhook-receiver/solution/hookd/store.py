"""The events, in SQLite, which the server and the commands can share."""

import json
import sqlite3
import threading
from pathlib import Path

from hookd.providers import Json

SCHEMA = """
pragma journal_mode = wal;
create table if not exists event (
    seq integer primary key,
    source text not null,
    event_id text not null,
    content text not null,
    conflict integer not null default 0,
    delivery text not null default 'pending',
    attempted integer not null default 0,
    unique (source, event_id)
);
"""


class Store:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(folder / "events.db", timeout=30, check_same_thread=False)
        self._db.executescript(SCHEMA)
        self._lock = threading.Lock()

    def add(self, events: list[Json]) -> dict[str, int]:
        accepted = 0
        with self._lock, self._db:
            for event in events:
                row = event["source"], event["event_id"], json.dumps(event, sort_keys=True)
                insert = "insert or ignore into event (source, event_id, content) values (?, ?, ?)"
                accepted += self._db.execute(insert, row).rowcount
                self._db.execute(
                    "update event set conflict = 1 where source = ? and event_id = ? and content != ?", row
                )
        return {"accepted": accepted, "duplicates": len(events) - accepted}

    def events(
        self, after: int = 0, source: str | None = None, order: str | None = None, limit: int = -1
    ) -> list[Json]:
        query = """
            select seq, content, conflict, delivery from event
            where seq > :after and (:source is null or source = :source)
                and (:order is null or json_extract(content, '$.order') = :order)
            order by seq limit :limit
        """
        with self._lock:
            rows = self._db.execute(query, {"after": after, "source": source, "order": order, "limit": limit})
            return [
                {"seq": seq, **json.loads(content), "conflict": bool(conflict), "delivery": delivery}
                for seq, content, conflict, delivery in rows
            ]

    def begin_delivery(self, seq: int) -> bool:
        """Record that an event is about to be sent, and say whether an earlier run may have sent it."""
        with self._lock, self._db:
            return not self._db.execute(
                "update event set attempted = 1 where seq = ? and not attempted", [seq]
            ).rowcount

    def end_delivery(self, seq: int, delivery: str) -> None:
        with self._lock, self._db:
            self._db.execute("update event set delivery = ? where seq = ?", [delivery, seq])
