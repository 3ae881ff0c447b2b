"""The manual's conventions for input and output."""

import re
from datetime import date
from decimal import Decimal

MISSING, BAD_INPUT, LOCKED, DAMAGED = 1, 2, 3, 4


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def matching(pattern: str, text: str) -> str:
    if not re.fullmatch(pattern, text):
        raise ValueError(f"cannot use {text!r}")
    return text


def amount(text: str) -> int:
    return int(Decimal(matching(r"-?\d+(\.\d\d?)?", text)) * 100)


def day(text: str) -> str:
    return date.fromisoformat(matching(r"\d{4}-\d\d-\d\d", text)).isoformat()


def month(text: str) -> str:
    return day(f"{text}-01")[:7]


def plain(text: str) -> str:
    return matching(r"[^\t\r\n]*", text)


def note(text: str) -> str:
    return matching(r"[^|]*", plain(text))


def share(text: str) -> tuple[str, int]:
    category, _, weight = plain(text).rpartition("=")
    return matching(".+", category), int(matching(r"0*[1-9]\d*", weight))


def months_after(start: str, count: int) -> str:
    year, index = divmod(int(start[:4]) * 12 + int(start[5:7]) - 1 + count, 12)
    return f"{year}-{index + 1:02}"


def money(cents: int) -> str:
    return f"{Decimal(cents) / 100:.2f}"
