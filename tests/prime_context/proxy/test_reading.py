import random

import pytest

from prime_context.proxy.reading import Reader
from prime_context.wire.hiding import HIDERS
from prime_context.wire.records import Assistant, Request, System, ToolCall, ToolResult, User

CALLS = (ToolCall("a", "bash", "{}"), ToolCall("b", "bash", "{}"))
MESSAGES = (User("Go."), System("Note."), Assistant("So."), Assistant("Both.", CALLS), ToolResult("a", "ok"))


@pytest.mark.parametrize("seed", range(5))
def test_reading_on_from_the_last_request_equals_reading_afresh(seed):
    chance, reader, history, kind = random.Random(seed), Reader(), [], HIDERS[0]
    for _ in range(100):
        kind = chance.choice(HIDERS) if chance.random() < 0.2 else kind
        history = history[: chance.choice([None, None, -1, -4])] + chance.choices(MESSAGES, k=chance.randrange(4))
        body = kind.api.write_request(Request("m", tuple(history)))
        assert reader.locate(kind(body, "hidden"), body) == kind.api.locate(body)
