"""The form of a capsule: whole numbered lines, and a marker for every run left out."""

import html
from collections.abc import Iterable, Mapping

from prime_context.archive.journal import Observation
from prime_context.archive.output import ArchivedOutput, encode, ends

CLOSING = "</prime_context_output>"
PREVIEW = 80
"""Bytes shown at each end of a line that is too long to show; more if the output has few lines."""


def opening(observation: Observation, attributes: str) -> str:
    status = ' status="error"' if observation.failed else ""
    return f'<prime_context_output id="{observation.id}"{attributes}{status}>'


class Excerpt:
    """Lines of one output, added in order of importance for as long as they fit `budget` bytes."""

    def __init__(self, output: ArchivedOutput, observation: Observation, tool: str, budget: int) -> None:
        self.output = output
        self.id = observation.id
        self.lines: dict[int, bytes] = {}
        """The lines loaded so far; only the ends of those that are too long."""
        self.kept: dict[int, str] = {}
        self._mentioned: dict[int, str] = {}
        name = html.escape(encode(tool)[:48].decode("utf-8", "replace"))[:48]
        self._opening = opening(observation, f' tool="{name}" bytes="{output.size}" lines="{output.lines}"')
        self.budget = budget
        self._width = budget // 4
        self._marker = len(f"[L{output.lines}-{output.lines} omitted]\n")
        self._used = len(encode(self._opening)) + self._marker + len(CLOSING) + 1

    def load(self, numbers: Iterable[int]) -> None:
        """Fetch the lines that may be kept, the line after each, and the first and last, in one pass."""
        wanted = {1, self.output.lines, *numbers}
        self.lines = self.output.fetch(wanted | {number + 1 for number in wanted}, self._width)

    def reserve(self, *remarks: str) -> None:
        self._used += sum(len(encode(remark)) + 1 for remark in remarks if remark)

    def mention(self, places: Mapping[int, bytes]) -> None:
        """Have the marker that stands for each of these lines name the place that the line is about."""
        for number, place in places.items():
            text = f", {self.output.decode(place)}"
            if number not in self.kept and self._used + len(encode(text)) <= self.budget:
                self._mentioned[number] = text
                self._used += len(encode(text))

    def keep(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            if number in self.kept or number not in self.lines:
                continue
            text = self._show(number)
            # A line splits a gap in two, shortens it, or closes it.
            neighbours = sum(n in self.kept or not 1 <= n <= self.output.lines for n in (number - 1, number + 1))
            cost = len(encode(text)) + 1 + self._marker * (1 - neighbours)
            cost -= len(encode(self._mentioned.get(number, "")))
            if self._used + cost <= self.budget:
                self.kept[number] = text
                self._used += cost

    def _show(self, number: int) -> str:
        line = self.lines[number]
        if self.output.fit(line, self._width) == line:
            return f"L{number}: {self.output.decode(line)}"
        width = min(max(PREVIEW, self._width // self.output.lines), self._width // 2)
        preview = self.output.fit(ends(line, width), 2 * width + 8)
        return f"[L{number} omitted, a long line: {self.output.decode(preview)}]"

    def render(self, *remarks: str) -> str:
        """The view, with these remarks at its end."""
        # A short line between two that are kept costs less than its marker.
        gaps = [number + 1 for number in self.kept if number + 2 in self.kept]
        self.keep(number for number in gaps if len(self.lines.get(number, b"")) <= len("omitted") + 2)
        rows = [self._opening]
        start = 1
        for number in [*sorted(self.kept), self.output.lines + 1]:
            if number > start:
                span = f"{start}-{number - 1}" if number - 1 > start else start
                places = "".join(text for line, text in self._mentioned.items() if start <= line < number)
                rows.append(f"[L{span} omitted{places.replace(',', ':', 1)}]")
            rows.append(self.kept.get(number, ""))
            start = number + 1
        return "\n".join(filter(None, [*rows, *remarks, CLOSING]))
