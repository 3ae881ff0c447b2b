"""Writers for fixtures. Each makes the folders on the way."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any


def write(path: Path, content: str | bytes) -> None:
    """Text goes out as UTF-8, with its line ends as they are."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]], **dialect: Any) -> str:
    text = io.StringIO()
    writer = csv.writer(text, **{"lineterminator": "\n", **dialect})
    writer.writerow(header)
    writer.writerows(rows)
    return text.getvalue()


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]], **dialect: Any) -> None:
    write(path, csv_text(header, rows, **dialect))


def write_json(path: Path, value: object) -> None:
    write(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def write_jsonl(path: Path, values: Iterable[object]) -> None:
    write(path, "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values))
