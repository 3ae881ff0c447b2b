"""Names the option to change when a provider refuses a setting, since its own message names only a field."""

import re

HINTS = {
    r"tools with reasoning_effort": "use --api responses, or --effort none",
    r"adaptive thinking|does not support thinking|reasoning[_. ]?effort|effort parameter": (
        "use another --effort, or --effort default to send none"
    ),
}


def with_hint(message: str) -> str:
    hint = next((hint for wording, hint in HINTS.items() if re.search(wording, message, re.IGNORECASE)), None)
    return f"{message} ({hint})" if hint else message
