"""What users are told when a command cannot be carried out."""

import re


class BadInput(ValueError):
    """A mistake that the user can mend. The message is one line."""


def usage_line(message: str) -> str:
    """The option parser's complaint on one line, without the prefix that its validator adds."""
    return re.sub(r"\s*\n\s*", " ", message).replace(": Value error, ", ": ", 1)


def plain(text: str) -> str:
    """Text that cannot steer a terminal: control characters other than tab and line feed are spelled out."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", text)
