"""Prices one conversation under each policy, call by call."""

import functools
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import astuple, dataclass, field

from harness.models.tokens import MESSAGE_OVERHEAD, encoding
from harness.replay.evidence import evidence, readable
from harness.replay.policies import BASELINE, Policies, Policy
from harness.replay.usage import UsageCheck, unlogged_tokens
from prime_context.wire.logs.calls import Call
from prime_context.wire.prefix import common_length
from prime_context.wire.records import Assistant, Message, ToolCall, ToolResult

CACHE_READ, CACHE_WRITE, OUTPUT = 0.1, 1.25, 6.0
"""The price of a token, where one of uncached input costs 1."""
RECOVERY_OUTPUT, SMALLEST_PAGE, LARGEST_PAGE = 100, 600, 3000
"""In tokens: the model's request for hidden text, and the bounds on the answer."""
PIECE = 16 * 1024
"""The characters tokenised at a time. A long run without a break takes the tokenizer more than linear time."""


@dataclass(slots=True)
class Figures:
    bill: float = 0
    """With the recoveries."""
    recovery_bill: float = 0
    tokens: int = 0
    """In the prompts of the logged calls."""
    recoveries: int = 0
    cache_breaks: int = 0

    def __add__(self, other: "Figures") -> "Figures":
        return Figures(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


@dataclass(slots=True)
class Output:
    """A tool result, and what each policy paid to carry it."""

    call: ToolCall
    tokens: int
    requests: int = 0
    bills: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))


@dataclass(frozen=True, slots=True)
class Measured:
    calls: int
    figures: dict[str, Figures]
    outputs: list[Output]
    check: UsageCheck


def _tokens(text: str) -> int:
    return sum(len(encoding().encode_ordinary(text[at : at + PIECE])) for at in range(0, len(text), PIECE))


def _size(message: Message) -> int:
    calls = message.calls if isinstance(message, Assistant) else ()
    return MESSAGE_OVERHEAD + _tokens(message.text) + sum(_tokens(call.name + call.arguments) for call in calls)


class _Logged:
    """The request as the host sent it. Only what differs from the last one is worked out."""

    def __init__(self) -> None:
        self.size = functools.cache(_size)
        self.messages: list[Message] = []
        self.kept = 0
        """How many of the messages the last request had too."""
        self.texts: list[str] = []
        self.outputs: list[Output | None] = []
        self.all_outputs: dict[tuple[ToolCall, ToolResult], Output] = {}
        self._calls: dict[str, ToolCall] = {}

    def advance(self, request: list[Message]) -> None:
        self.kept = common_length(self.messages, request)
        self.messages = request
        self.texts[self.kept :] = map(readable, request[self.kept :])
        self.outputs[self.kept :] = map(self._output, request[self.kept :])

    def _output(self, message: Message) -> Output | None:
        if isinstance(message, Assistant):
            self._calls.update({call.id: call for call in message.calls})
        if not isinstance(message, ToolResult):
            return None
        call = self._calls.get(message.call_id) or ToolCall(message.call_id, "unknown", "")
        return self.all_outputs.setdefault((call, message), Output(call, self.size(message)))


@dataclass(frozen=True, slots=True)
class _Cached:
    """A message in the provider's cache."""

    end: int
    """The tokens up to and with it, without those that the log leaves out."""
    output: Output | None
    since: int
    """How many calls had been billed before its first read."""


class _Account:
    """One policy's prompt, and its bill so far."""

    def __init__(self, name: str, policy: Policy, logged: _Logged) -> None:
        self.figures = Figures()
        self.calls = 0
        self._name, self._policy, self._logged = name, policy, logged
        self._tools = sum(_tokens(json.dumps(tool)) for tool in policy.tools)
        self._unlogged = 0
        self._view: list[Message] = []
        self._cache: list[_Cached] = []
        self._pages: list[tuple[int, int]] = []
        """For each recovery that is still in the prompt: the length of its request, and the tokens of all so far."""

    def send(self, call: Call, unlogged: int, needs: dict[str, int], billed: bool) -> int:
        """Returns the prompt tokens that were billed."""
        logged = self._logged
        view = self._policy.view(logged.messages, call.window)
        shared, added = common_length(self._view, view), len(view) - len(logged.messages)
        broke, warm = shared < len(self._view), bool(self._view)
        self.evict(shared)
        self._view = view
        cached = self._end() + min(self._unlogged, unlogged) if warm else 0
        self._unlogged = unlogged
        self.calls += billed
        for at in range(shared, len(view)):
            size, output = logged.size(view[at]), logged.outputs[at - added] if at >= added else None
            self._cache.append(_Cached(self._end() + size, output, self.calls))
            if output and billed:
                self._charge(output, CACHE_WRITE * size, 1)
        if not billed:
            return 0
        written = max(logged.size(call.reply), call.usage.output if call.usage else 0)
        recovery = self._recover(needs, added)
        figures, tokens, fresh = self.figures, self._prompt() * call.rounds, self._prompt() - cached
        figures.bill += CACHE_READ * (tokens - fresh) + CACHE_WRITE * fresh + OUTPUT * written + recovery
        figures.recovery_bill += recovery
        figures.tokens += tokens
        figures.cache_breaks += broke
        return tokens

    def evict(self, keep: int) -> None:
        """Drop the end of the cache, charging its outputs for all their reads at once."""
        while len(self._cache) > keep:
            last = self._cache.pop()
            if last.output:
                reads = self.calls - last.since
                self._charge(last.output, CACHE_READ * (last.end - self._end()) * reads, reads)

    def _end(self) -> int:
        return self._cache[-1].end if self._cache else self._tools

    def _prompt(self) -> int:
        return self._unlogged + self._end()

    def _charge(self, output: Output, bill: float, requests: int) -> None:
        output.bills[self._name] += bill
        output.requests += requests if self._name == BASELINE else 0

    def _recover(self, needs: dict[str, int], added: int) -> float:
        """The price of carrying earlier recoveries, and of a new one if the view hides something that is needed."""
        logged, view = self._logged, self._view
        while self._pages and self._pages[-1][0] > logged.kept:
            self._pages.pop()
        carried = self._pages[-1][1] if self._pages else 0
        doubtful = {
            item: at
            for item, at in needs.items()
            if view[at + added] is not logged.messages[at] and item not in view[at + added].text
        }
        visible = "\n".join(self._texts(added)) if doubtful else ""
        holders = {logged.messages[at] for item, at in doubtful.items() if item not in visible}
        if not holders:
            return CACHE_READ * carried
        page = max(SMALLEST_PAGE, min(LARGEST_PAGE, sum(map(logged.size, holders))))
        self._pages.append((len(logged.messages), carried + page + RECOVERY_OUTPUT))
        self.figures.recoveries += 1
        return CACHE_READ * (self._prompt() + 2 * carried) + OUTPUT * RECOVERY_OUTPUT + CACHE_WRITE * page

    def _texts(self, added: int) -> list[str]:
        logged = self._logged
        pairs = zip(self._view[added:], logged.messages, logged.texts, strict=True)
        own = [message.text for message in self._view[:added]]
        return own + [text if shown is message else readable(shown) for shown, message, text in pairs]


def measure(calls: Sequence[Call], policies: Policies, is_billed: Callable[[Call], bool]) -> Measured:
    """A call that is not billed still passes through each policy, and warms the cache."""
    logged, check = _Logged(), UsageCheck()
    with ExitStack() as stack:
        accounts = {name: _Account(name, stack.enter_context(start()), logged) for name, start in policies.items()}
        for call, unlogged in zip(calls, unlogged_tokens(calls, logged.size), strict=True):
            logged.advance(call.request)
            billed = is_billed(call)
            needs = evidence(call.reply, logged.texts) if billed else {}
            tokens = {name: account.send(call, unlogged, needs, billed) for name, account in accounts.items()}
            if billed and call.counted:
                check += UsageCheck(1, tokens[BASELINE], call.counted)
    for account in accounts.values():
        account.evict(0)
    figures = {name: account.figures for name, account in accounts.items()}
    return Measured(accounts[BASELINE].calls, figures, [o for o in logged.all_outputs.values() if o.requests], check)
