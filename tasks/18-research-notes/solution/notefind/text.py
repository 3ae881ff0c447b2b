"""Notes, and how text becomes terms."""

import functools
import re
import unicodedata
from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    id: str
    title: str
    folder: str
    tags: list[str]
    created: str
    body: str


class Analyser:
    def __init__(self, stopwords: list[str], spellings: dict[str, str]) -> None:
        self.stopwords, self.spellings = set(stopwords), spellings
        self.term = functools.cache(self._term)

    def _term(self, word: str) -> str:
        if word in self.stopwords:
            return ""
        if len(word) >= 4 and not word.endswith(("ss", "us", "is")):
            word = word[:-3] + "y" if word.endswith("ies") else word.removesuffix("s")
        return self.spellings.get(word, word)

    def terms(self, text: str) -> list[str]:
        text = unicodedata.normalize("NFKD", text)
        text = re.sub(r"[^\0-\x7f]", lambda match: "" if unicodedata.combining(match[0]) else match[0], text)
        return list(filter(None, map(self.term, re.findall(r"[a-z0-9]+", text.lower()))))
