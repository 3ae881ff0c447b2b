"""Writes a host's transcript from its model calls, since every agent keeps its own in another way."""

from itertools import takewhile

from arms.agent.transcript import Transcript
from arms.protocols import TRANSCRIPT, Surroundings
from prime_context.wire.records import Assistant, Message, Reply, Request, ToolResult, User


class Scribe:
    def __init__(self, surroundings: Surroundings) -> None:
        self._transcript = Transcript(surroundings.folder / TRANSCRIPT, surroundings.model)
        self._unanswered: dict[str, str] = {}
        """The tool of each call, by the call's id."""
        self._prompt: str | None = None
        self._is_told_prompts = False
        self._after_summary = False

    def prompted(self, text: str) -> None:
        """For a host that surrounds the user's message with its own, and says those again after a summary."""
        self._prompt, self._is_told_prompts = text, True

    def note(self, purpose: str, request: Request, reply: Reply) -> None:
        if purpose not in ("solve", "compaction"):
            return
        news = list(takewhile(lambda message: not isinstance(message, Assistant), reversed(request.messages)))[::-1]
        for result in (message for message in news if isinstance(message, ToolResult)):
            if result.call_id in self._unanswered:
                self._transcript.add_result(result, self._unanswered.pop(result.call_id))
        if purpose == "solve":
            for text in self._said(news):
                self._transcript.add_user(text)
            self._transcript.add_reply(reply)
            self._unanswered |= {call.id: call.name for call in reply.message.calls}
            self._prompt = None
        else:
            tokens = reply.usage.prompt if reply.usage else 0
            self._transcript.add_compaction(reply.message.text, len(self._transcript.history), tokens)
        self._after_summary = purpose == "compaction"

    def _said(self, news: list[Message]) -> list[str]:
        if self._prompt is not None:
            return [self._prompt]
        if self._is_told_prompts and self._after_summary:
            return []
        return [message.text for message in news if isinstance(message, User)]
