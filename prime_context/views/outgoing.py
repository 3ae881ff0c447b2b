"""One request on its way to the model, as the parts that add text to it see it."""

from collections.abc import Callable
from dataclasses import dataclass

from prime_context.archive.additions import Additions
from prime_context.views.projector import Seen
from prime_context.wire.records import Assistant, Message, System

Ask = Callable[[str, str, str, int, str | None], str]
"""`ask(purpose, system, prompt, max_tokens, model)`: a blocking model call without tools, which the front meters."""


@dataclass(frozen=True, slots=True)
class OutgoingRequest:
    messages: list[Message]
    """The views, with the policy but without additions."""
    results: list[Seen]
    """Their indexes are into `messages`."""
    unsent: int
    """The index from which the model has not seen the messages. Only those can take an addition."""
    window: int | None
    keys: list[str]
    additions: Additions

    def append(self, index: int, kind: str, text: str) -> bool:
        """Add text for good to a user message or result that has not been sent. `status` counts by `kind`."""
        index = range(len(self.messages))[index]
        if index < self.unsent or isinstance(self.messages[index], Assistant | System):
            return False
        self.additions.append(self.keys[index], kind, text)
        return True
