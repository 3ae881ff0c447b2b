"""The SQLite database."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from .model import Application


class Store:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.db = sqlite3.connect(path)
        self.db.execute("create table if not exists applications (number text primary key, details text not null)")

    def save(self, applications: Iterable[Application]) -> None:
        rows = [(application.number, json.dumps(asdict(application))) for application in applications]
        with self.db:
            self.db.executemany("insert or replace into applications values (?, ?)", rows)

    def applications(self) -> list[Application]:
        rows = self.db.execute("select details from applications order by number")
        return [Application(**json.loads(details)) for (details,) in rows]

    def close(self) -> None:
        self.db.close()
