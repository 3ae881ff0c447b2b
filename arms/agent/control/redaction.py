"""Takes secrets out of text before anything stores it or shows it."""

import asyncio
import io
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from arms.agent.bash import head_and_tail
from arms.agent.control.policy import Secret
from arms.agent.extension import Extension, Output
from prime_context.wire.records import ToolCall

BLOCK = 1 << 20
REACH = 1 << 16
"""Characters. A secret of up to this length is found wherever the blocks of an output are cut."""
BLOCK_SECONDS = 10


class Redactor(Extension):
    def __init__(self, secrets: Sequence[Secret], block: int = BLOCK, reach: int = REACH) -> None:
        self._block, self._reach = block, reach
        self._patterns = [(secret.compiled(), f"[redacted:{secret.name}]") for secret in secrets]

    async def incoming(self, text: str) -> str:
        return await asyncio.to_thread(self.redact, text)

    async def tool_result(self, call: ToolCall, output: Output) -> Output:
        if not self._patterns:
            return output
        try:
            return await asyncio.to_thread(self._redact_output, output)
        except OSError as error:
            return Output(_withheld(error), is_error=True)

    def redact(self, text: str) -> str:
        clean = io.StringIO(newline="")
        try:
            self._copy(io.StringIO(text, newline=""), clean)
        except TimeoutError as error:
            return _withheld(error)
        return clean.getvalue()

    def _redact_output(self, output: Output) -> Output:
        if not output.complete:
            return replace(output, text=self.redact(output.text))
        # The text is cut again, since the first cut may have left half of a secret, which matches nothing.
        self._redact_file(output.complete)
        text, whole = head_and_tail(output.complete, output.most)
        return replace(output, text=text, complete=None if whole else output.complete)

    def _redact_file(self, path: Path) -> None:
        with (
            path.open("r+", encoding="utf-8", errors="surrogateescape", newline="") as file,
            tempfile.TemporaryFile("w+", encoding="utf-8", errors="surrogateescape", newline="") as clean,
        ):
            self._copy(file, clean)
            clean.seek(0)
            file.seek(0)
            shutil.copyfileobj(clean, file)
            file.truncate()

    def _copy(self, source: IO[str], target: IO[str]) -> None:
        """Copy block by block. The end of each waits for the next, and some of what is done stays for look-behinds."""
        text, done, more = "", 0, True
        while more:
            more = bool(block := source.read(max(self._block, len(text) - done)))
            text += block
            settled = max(len(text) - self._reach, done) if more else len(text)
            for start, end, marker in self._spans(text, done):
                if end > settled:
                    # It may go on in the next block. What comes before it may be a part of its pattern.
                    settled = max(min(settled, start - self._reach), done)
                    break
                target.write(text[done:start] + marker)
                done = end
            target.write(text[done:settled])
            text, done = text[max(settled - self._reach, 0) :], min(settled, self._reach)

    def _spans(self, text: str, done: int) -> list[tuple[int, int, str]]:
        """The secrets that end after `done`, in order. Those that overlap become one, so that none is half left."""
        found = (
            (max(match.start(), done), match.end(), marker)
            for pattern, marker in self._patterns
            for match in pattern.finditer(text, concurrent=True, timeout=BLOCK_SECONDS)
            if match.end() > max(match.start(), done)
        )
        spans: list[tuple[int, int, str]] = []
        for start, end, marker in sorted(found):
            if spans and start < spans[-1][1]:
                start, earlier_end, marker = spans.pop()
                end = max(end, earlier_end)
            spans.append((start, end, marker))
        return spans


def _withheld(error: OSError) -> str:
    return f"[withheld: the policy could not redact this text: {error}]"
