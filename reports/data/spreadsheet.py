"""Reads a CSV file as spreadsheets save one: any delimiter, title lines, empty rows, either decimal mark."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from reports.data.folder import RunFolderError

MOST_BYTES = 256 * 2**20
HEADER_WITHIN = 50
_SPACES = re.compile(r"[\xa0\u2000-\u200a\u202f\u205f\u3000]")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}


def needs_apostrophe(text: str) -> bool:
    """Whether a spreadsheet might run the text, or drop its own apostrophe."""
    return text.lstrip().startswith(("=", "+", "-", "@", "'"))


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: dict[str, str]

    def text(self, column: str) -> str:
        cell = self.cells.get(column, "")
        return cell[1:] if cell.startswith("'") and needs_apostrophe(cell[1:]) else cell

    def value(self, column: str) -> str:
        """A cell to parse or compare. An East Asian keyboard may type letters and digits in full width."""
        return self.text(column).translate(_FULL_WIDTH)

    def error(self, column: str, problem: str) -> RunFolderError:
        return RunFolderError(f"{self.path}, line {self.line}: {column} is {self.text(column)[:60]!r}, {problem}")


def _tidy(cell: str) -> str:
    """Joins only spellings that look the same. NFKC would also turn 10² into 102."""
    return _SPACES.sub(" ", unicodedata.normalize("NFC", cell)).strip()


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def read_rows(path: Path, required: Collection[str]) -> list[Row]:
    """The rows under the first line that has the `required` headings."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise RunFolderError(f"{path} is over {MOST_BYTES // 2**20} MiB")
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise RunFolderError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"') from None
    except OSError as error:
        raise RunFolderError(f"{path}: {error.strerror}") from None

    lines = text.split("\n", HEADER_WITHIN)
    splits = [
        (at, mark, [_heading(cell) for cell in line.split(mark)])
        for at, line in enumerate(lines[:HEADER_WITHIN])
        for mark in ",;\t|"
    ]
    start, mark, header = max(splits, key=lambda split: len(set(split[2]).intersection(required)))
    if missing := [name for name in required if name not in header]:
        raise RunFolderError(f"{path} has no column headed `{'`, `'.join(missing)}`")
    if twice := next((name for name in header if name and header.count(name) > 1), None):
        raise RunFolderError(f"{path} has two columns named {twice}")

    reader = csv.reader(io.StringIO("\n".join(lines[start + 1 :])), delimiter=mark, skipinitialspace=True, strict=True)
    # Some programs leave out the empty cells at the end of a row.
    fewest = max(header.index(name) for name in required if name != "error") + 1
    rows = []
    try:
        for raw in reader:
            line, cells = start + 1 + reader.line_num, list(map(_tidy, raw))
            if not any(cells) or list(map(_heading, cells[:2])) == header[:2]:
                continue
            if not fewest <= len(cells) <= len(header):
                raise RunFolderError(f"{path}, line {line}: {len(cells)} cells under {len(header)} headings")
            rows.append(Row(path, line, dict(zip(header, cells, strict=False))))
    except csv.Error as error:
        raise RunFolderError(f"{path}, line {start + 1 + reader.line_num}: {error}") from None
    return rows


def _read_number(text: str, decimal: str) -> float | None:
    group = re.escape("." if decimal == "," else ",") + " '’"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+"
    match = re.fullmatch(rf"\+?\$?\s*({whole})?(?:{re.escape(decimal)}(\d*))?([eE][-+]?\d+)?\s*\$?", text)
    if not match or not (match[1] or match[2]):
        return None
    digits = re.sub(r"\D", "", match[1] or "0")
    number = float(f"{digits}.{match[2] or 0}{match[3] or ''}")
    return number if math.isfinite(number) else None


class Numbers:
    """A file has one decimal mark. It is the one under which every number in the file makes sense."""

    def __init__(self, rows: Iterable[Row], columns: Collection[str], whole: Collection[str]) -> None:
        marks = [".", ","]
        doubtful: tuple[Row, str] | None = None
        for row in rows:
            for column in columns:
                if not (text := row.value(column)) or (text.isdecimal() and len(text) < 16):
                    continue
                values = {mark: _read_number(text, mark) for mark in marks}
                marks = [
                    m
                    for m, v in values.items()
                    if v is not None and (column not in whole or (v.is_integer() and v < 2**53))
                ]
                if not marks:
                    kind = "whole number" if column in whole else "number"
                    problem = f"not a {kind} of 0 or more, written like the others in the file"
                    raise row.error(column, f"{problem}; leave the cell empty if it is unknown")
                if len({values[mark] for mark in marks}) > 1:
                    doubtful = doubtful or (row, column)
        if doubtful and len(marks) > 1:
            raise doubtful[0].error(doubtful[1], "which could be a decimal or thousands; give it four decimals or none")
        self._decimal = marks[0]

    def real(self, row: Row, column: str) -> float | None:
        text = row.value(column)
        return float(text) if text.isdecimal() else _read_number(text, self._decimal) if text else None

    def whole(self, row: Row, column: str) -> int | None:
        return None if (number := self.real(row, column)) is None else int(number)
