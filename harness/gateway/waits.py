"""How long a provider asks to be left alone."""

import contextlib
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

LONGEST_WAIT = 120
SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}
AMOUNT = re.compile(rf"(\d+(?:\.\d+)?) ?({'|'.join(SECONDS)})[a-z]* ?")
# As in "try again in 1m12.5s" and "retry after 20 seconds".
ADVICE = re.compile(rf"(?:try again|retry) (?:in|after) ((?:{AMOUNT.pattern})+)")


def advised_wait(headers: Mapping[str, str], message: str) -> float:
    """Seconds, or 0 if there is no usable advice. An error inside a stream has only its message to give it in."""
    seconds = _in_headers(headers) or _in_words(message)
    return min(seconds, LONGEST_WAIT) if seconds > 0 else 0.0


def _in_headers(headers: Mapping[str, str]) -> float:
    with contextlib.suppress(ValueError, TypeError, KeyError):
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        if (advice := headers["retry-after"])[:1].isdigit():
            return float(advice)
        return (parsedate_to_datetime(advice) - datetime.now(UTC)).total_seconds()
    return 0.0


def _in_words(message: str) -> float:
    advice = ADVICE.search(message.lower())
    return sum(float(number) * SECONDS[unit] for number, unit in AMOUNT.findall(advice[1])) if advice else 0.0
