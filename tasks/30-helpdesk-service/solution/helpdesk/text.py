import html
import re
from datetime import UTC, datetime

CARD = re.compile(r"(?<!\d)(?:\d{12}|(?:\d{4}[ -]){3})(\d{4})(?!\d)")


def mask_cards(text: str) -> str:
    return CARD.sub(r"[card ending \1]", text)


def from_html(markup: str) -> str:
    markup = re.sub(r"(?is)<(style|blockquote)\b.*</\1>", "", markup)
    markup = re.sub(r"(?i)<br\s*/?>|</p>", "\n", markup)
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def stamp(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
