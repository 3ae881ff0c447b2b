"""Writes a host's transcript from its model calls, since every agent keeps its own in another way."""

from itertools import takewhile

from arms.agent.transcript import Transcript
from arms.protocols import TRANSCRIPT, Surroundings
from prime_context.wire.records import Assistant, Reply, Request, ToolResult, User


class Scribe:
    def __init__(self, surroundings: Surroundings) -> None:
        self._transcript = Transcript(surroundings.folder / TRANSCRIPT, surroundings.model)
        self._unanswered: dict[str, str] = {}
        """The tool of each call, by the call's id."""
        self._prompted = False
        self._restating = False
        """Whether the next request's messages from the user only restate what is written, with the host's preamble."""

    def prompted(self, text: str) -> None:
        """For a host that surrounds the user's message with messages of its own."""
        self._transcript.add_user(text)
        self._prompted = self._restating = True

    def note(self, purpose: str, request: Request, reply: Reply) -> None:
        if purpose not in ("solve", "compaction"):
            return
        news = takewhile(lambda message: not isinstance(message, Assistant), reversed(request.messages))
        for message in reversed(list(news)):
            if isinstance(message, ToolResult) and message.call_id in self._unanswered:
                self._transcript.add_result(message, self._unanswered.pop(message.call_id))
            elif isinstance(message, User) and purpose == "solve" and not self._restating:
                self._transcript.add_user(message.text)
        if purpose == "solve":
            self._transcript.add_reply(reply)
            self._unanswered |= {call.id: call.name for call in reply.message.calls}
            self._restating = False
        else:
            tokens = reply.usage.prompt if reply.usage else 0
            self._transcript.add_compaction(reply.message.text, len(self._transcript.history), tokens)
            self._restating = self._prompted
