"""Keeps text from tasks and agents from acting on the user's terminal."""

import re

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(text: str) -> str:
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
