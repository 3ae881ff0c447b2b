"""Keeps text from tasks and agents from acting on the user's terminal."""

import re

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
"""Control characters but tab and line feed, the marks that reorder text, and lone surrogates."""


def plain(text: str) -> str:
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
