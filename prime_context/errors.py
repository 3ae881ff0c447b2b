"""What users are told when a command cannot be carried out."""

import re

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class BadInput(ValueError):
    """A mistake that the user can mend. The message is one line."""


def usage_line(message: str) -> str:
    """The option parser's complaint on one line, without the prefix that its validator adds."""
    return re.sub(r"\s*\n\s*", " ", message).replace(": Value error, ", ": ", 1)


def plain(text: str) -> str:
    """Text that is safe for a terminal. Escapes controls but tab and line feed, bidi marks and lone surrogates."""
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
