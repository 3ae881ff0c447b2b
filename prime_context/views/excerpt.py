"""The wrapper of capsules and deltas: whole numbered lines, and a marker for every run left out."""

import html
import re
from collections.abc import Iterable

from prime_context.output import Output, encode, ends

# How hosts spell a failed command, as a whole first or last line.
FAILED = re.compile(
    rb"\[(?:exit status -?[1-9]\d*|timed out after .*)\]|<returncode>-?[1-9]\d*</returncode>"
    rb"|(?:Error: )?(?:Exit code:?|(?:Command|Process) exited with code) -?[1-9]\d*"
)
CLOSING = "</prime_context_output>"
PREVIEW = 80
"""Bytes shown at each end of a line that is too long to show; more if the output has few lines."""


class Excerpt:
    """Lines of one output, added in order of importance for as long as they fit `budget` bytes."""

    def __init__(self, output: Output, observation_id: str, tool: str, is_error: bool, budget: int) -> None:
        self.output = output
        self.id = observation_id
        self.lines: dict[int, bytes] = {}
        """The lines loaded so far; only the ends of those that are too long."""
        self.kept: dict[int, str] = {}
        self._tool = html.escape(encode(tool)[:48].decode("utf-8", "replace"))[:48]
        self._is_error = is_error
        self._budget = budget
        self._width = budget // 4
        self._marker = len(f"[L{output.lines}-{output.lines} unchanged]\n")
        self._used = len(encode(self._opening(failed=True))) + self._marker + len(CLOSING) + 1

    def load(self, numbers: Iterable[int]) -> None:
        """Fetch the lines that may be kept, the line after each, and the first and last, in one pass."""
        wanted = {1, self.output.lines, *numbers}
        self.lines = self.output.fetch(wanted | {number + 1 for number in wanted}, self._width)

    @property
    def failed(self) -> bool:
        outer = (self.lines.get(number, b"") for number in (1, self.output.lines))
        return self._is_error or any(FAILED.fullmatch(line.strip()) for line in outer)

    def reserve(self, size: int) -> None:
        self._used += size

    def keep(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            if number in self.kept or number not in self.lines:
                continue
            text = self._show(number)
            # A line splits a gap in two, shortens it, or closes it.
            neighbours = sum(n in self.kept or not 1 <= n <= self.output.lines for n in (number - 1, number + 1))
            cost = len(encode(text)) + 1 + self._marker * (1 - neighbours)
            if self._used + cost <= self._budget:
                self.kept[number] = text
                self._used += cost

    def _show(self, number: int) -> str:
        line = self.lines[number]
        if self.output.fit(line, self._width) == line:
            return f"L{number}: {self.output.decode(line)}"
        width = min(max(PREVIEW, self._width // self.output.lines), self._width // 2)
        preview = self.output.fit(ends(line, width), 2 * width + 8)
        return f"[L{number} omitted, a long line: {self.output.decode(preview)}]"

    def _opening(self, failed: bool) -> str:
        status = ' status="error"' if failed else ""
        sizes = f'bytes="{self.output.size}" lines="{self.output.lines}"'
        return f'<prime_context_output id="{self.id}" tool="{self._tool}" {sizes}{status}>'

    def render(self, gap: str, note: str = "") -> str:
        """The view, with `gap` as the word for lines left out and `note` as a last remark."""
        # A short line between two that are kept costs less than its marker.
        gaps = [number + 1 for number in self.kept if number + 2 in self.kept]
        self.keep(number for number in gaps if len(self.lines.get(number, b"")) <= len(gap) + 2)
        rows = [self._opening(self.failed)]
        start = 1
        for number in [*sorted(self.kept), self.output.lines + 1]:
            if number > start:
                rows.append(f"[L{start}-{number - 1} {gap}]" if number - 1 > start else f"[L{start} {gap}]")
            rows.append(self.kept.get(number, note))
            start = number + 1
        return "\n".join([*filter(None, rows), CLOSING])
