"""Finds the headings and links in a page, and puts it back together."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from . import front

FENCE = re.compile(r"\s*(`{3,}|~{3,})(.*)")
HEADING = re.compile(r"(#{1,6}) (.*?)(?: \{#([^}]+)\})?\s*$")
DESTINATION = r"<[^>]*>|[^\s)]+"
# Code spans come first, so that they swallow whatever looks like a link inside them.
TOKEN = re.compile(
    r"(?<!`)(?P<ticks>`+)(?!`).*?(?<!`)(?P=ticks)(?!`)"
    r"|(?P<wiki>\[\[[^\[\]]+\]\])"
    rf"|\]\((?P<inline>{DESTINATION})"
    rf"|^\[(?!\^)[^\[\]]+\]: +(?P<definition>{DESTINATION})"
)


@dataclass(eq=False)
class Heading:
    line: int
    marks: str
    text: str
    explicit: str | None
    anchor: str = ""


@dataclass
class Link:
    line: int
    start: int
    end: int
    written: str
    label: str | None
    """Only a wiki link has one."""


@dataclass(eq=False)
class File:
    path: str
    content: bytes

    @property
    def address(self) -> str:
        """Without its trailing slash."""
        return re.sub(r"(/index)?\.md$", "", "/" + self.path)

    def render(self) -> bytes:
        return self.content


class Page(File):
    def __init__(self, path: str, content: bytes) -> None:
        super().__init__(path, content)
        self.newline = "\r\n" if b"\r\n" in content else "\n"
        lines = content.decode().split(self.newline)
        self.fields, length = front.split(lines)
        self.front, self.body = lines[:length], lines[length:]
        self.headings: list[Heading] = []
        self.links: list[Link] = []
        for number, line in self.prose():
            if heading := HEADING.match(line):
                self.headings.append(Heading(number, heading[1], heading[2], heading[3]))
            for token in TOKEN.finditer(line):
                if token.lastgroup == "wiki":
                    target, _, label = token[0][2:-2].partition("|")
                    self.links.append(Link(number, *token.span(), target, label or target.partition("#")[0]))
                elif token.lastgroup in ("inline", "definition"):
                    self.links.append(Link(number, *token.span(token.lastgroup), token[token.lastgroup], None))
        self.number_anchors()
        self.title: str = self.fields.get("title") or self.headings[0].text

    def prose(self) -> Iterator[tuple[int, str]]:
        opened = ""
        for number, line in enumerate(self.body):
            fence = FENCE.match(line)
            if opened:
                if fence and fence[1].startswith(opened) and not fence[2].strip():
                    opened = ""
            elif fence:
                opened = fence[1]
            else:
                yield number, line

    def number_anchors(self) -> None:
        seen: Counter[str] = Counter()
        for heading in self.headings:
            slug = re.sub(r"[^\w -]", "", heading.text.lower()).replace(" ", "-")
            heading.anchor = heading.explicit or (f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += not heading.explicit

    def rename(self, heading: Heading, text: str) -> None:
        heading.text = text
        self.body[heading.line] = f"{heading.marks} {text}" + (f" {{#{heading.explicit}}}" if heading.explicit else "")
        self.number_anchors()

    def render(self) -> bytes:
        return self.newline.join(self.front + self.body).encode()
