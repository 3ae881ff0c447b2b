"""Prices one conversation under each policy, call by call."""

import functools
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import astuple, dataclass, field, replace
from itertools import pairwise

from harness.models.evidence import Recovery, argument_strings, find_evidence, hidden, readable
from harness.models.tokens import MESSAGE_OVERHEAD, SimulatedCache, count_tokens
from harness.models.walkthrough import Evidence
from harness.replay.policies import BASELINE, Policies, Policy
from harness.replay.usage import UsageCheck, unlogged_tokens
from prime_context.wire.logs.calls import Call
from prime_context.wire.prefix import common_length
from prime_context.wire.records import Assistant, Message, Request, ToolCall, ToolResult

CACHE_READ, CACHE_WRITE, OUTPUT = 0.1, 1.25, 6.0
"""The price of a token, where one of uncached input costs 1."""


@dataclass(slots=True)
class Figures:
    bill: float = 0
    """With the recoveries."""
    recovery_bill: float = 0
    tokens: int = 0
    """In the prompts of the logged calls."""
    recoveries: int = 0
    lost_evidence: int = 0
    """The calls that still lacked something after every remedy."""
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


class _Logged:
    """The request as the host sent it. Only what differs from the last one is worked out."""

    def __init__(self) -> None:
        self.size = functools.cache(count_tokens)
        self.messages: list[Message] = []
        self.kept = 0
        """How many of the messages the last request had too."""
        self.results: list[str] = []
        self.other_texts: list[str] = []
        """Each message has its text in one of these two lists, and an empty string in the other."""
        self.outputs: list[Output | None] = []
        self.all_outputs: dict[tuple[ToolCall, ToolResult], Output] = {}
        self._calls: dict[str, ToolCall] = {}

    def advance(self, request: list[Message]) -> None:
        self.kept = common_length(self.messages, request)
        self.messages = request
        new = request[self.kept :]
        self.results[self.kept :] = (m.text if isinstance(m, ToolResult) else "" for m in new)
        self.other_texts[self.kept :] = ("" if isinstance(m, ToolResult) else readable(m) for m in new)
        self.outputs[self.kept :] = map(self._output, new)

    def _output(self, message: Message) -> Output | None:
        if isinstance(message, Assistant):
            self._calls.update({call.id: call for call in message.calls})
        if not isinstance(message, ToolResult):
            return None
        call = self._calls.get(message.call_id) or ToolCall(message.call_id, "unknown", "")
        return self.all_outputs.setdefault((call, message), Output(call, self.size(message)))


class _Account:
    """One policy's conversation, which is the logged one with its recoveries put in, and its bill so far."""

    def __init__(self, name: str, policy: Policy, logged: _Logged) -> None:
        self.figures = Figures()
        self._name, self._policy, self._logged = name, policy, logged
        self._cache, self._recovery = SimulatedCache(logged.size), Recovery()
        self._history: list[Message] = []
        self._places: list[int] = []
        """Where each logged message stands in the history."""
        self._outputs: list[Output | None] = []
        """For each message of the history. All of a recovery's messages belong to `_recovered`."""
        self._recovered = Output(ToolCall("", "", ""), 0)
        self._view: list[Message] = []
        self._unlogged = 0

    def send(self, call: Call, unlogged: int, evidence: list[Evidence], billed: bool) -> int:
        """Returns the prompt tokens of the logged call."""
        self._follow_log()
        self._recovery.next_reply()
        figures, size = self.figures, self._logged.size
        while True:
            tokens, bill = self._request(call.window, unlogged, billed)
            if not billed:
                return 0
            missing = hidden(evidence, self._view, self._result)
            reply = self._recover(missing) if missing else None
            if not reply:
                break
            figures.recoveries += 1
            figures.bill += bill + OUTPUT * size(reply)
            # The next request would have had to write what this one wrote, so only a read of it is extra.
            figures.recovery_bill += CACHE_READ * tokens + OUTPUT * size(reply)
            self._recovered.bills.clear()
        written = max(size(call.reply), call.usage.output if call.usage else 0)
        figures.bill += bill + CACHE_READ * tokens * (call.rounds - 1) + OUTPUT * written
        figures.recovery_bill += self._recovered.bills.pop(self._name, 0)
        figures.tokens += tokens * call.rounds
        figures.lost_evidence += bool(missing)
        return tokens * call.rounds

    def _follow_log(self) -> None:
        """A recovery stays for as long as the log keeps the reply that needed it."""
        logged = self._logged
        if logged.kept < len(self._places):
            end = self._places[logged.kept - 1] + 1 if logged.kept else 0
            del self._history[end:], self._outputs[end:], self._places[logged.kept :]
        self._places += range(len(self._history), len(self._history) + len(logged.messages) - logged.kept)
        self._history += logged.messages[logged.kept :]
        self._outputs += logged.outputs[logged.kept :]

    def _request(self, window: int | None, unlogged: int, billed: bool) -> tuple[int, float]:
        """Send the history through the policy and the cache. Returns the prompt's tokens and their price."""
        before, self._view = self._view, self._policy.view(list(self._history), window)
        prefixes, read = self._cache.send(Request("", tuple(self._view), self._policy.tools))
        # The cache counts the overhead of the tools itself.
        unlogged = max(unlogged - MESSAGE_OVERHEAD, 0)
        tokens, cached = unlogged + prefixes[-1].tokens, min(self._unlogged, unlogged) + read
        self._unlogged = unlogged
        if billed:
            self.figures.cache_breaks += common_length(before, self._view) < len(before)
            for output, (start, end) in zip(self._outputs, pairwise(prefixes[-len(self._outputs) - 1 :]), strict=True):
                if output:
                    price = CACHE_READ if end.tokens <= read else CACHE_WRITE
                    output.bills[self._name] += price * (end.tokens - start.tokens)
                    output.requests += self._name == BASELINE
        return tokens, CACHE_READ * cached + CACHE_WRITE * (tokens - cached)

    def _result(self, at: int) -> str:
        """A logged result as the policy shows it. Counted from the end, since a policy may add to the start."""
        return self._view[self._places[at] - len(self._history)].text

    def _recover(self, missing: list[Evidence]) -> Assistant | None:
        """Add a turn of recovery to the history. A repeated call is taken to print what it printed before."""
        logged, recover, repeated = self._logged, self._policy.recover, dict[str, str]()

        def repeat(at: int, call_id: str) -> ToolCall | None:
            output, repeated[call_id] = logged.outputs[at], logged.results[at]
            return replace(output.call, id=call_id) if output else None

        if not (calls := self._recovery.calls(missing, self._result, recover is not None, repeat)):
            return None
        self._history.append(reply := Assistant(calls=calls))
        for call in calls:
            text = recover(json.loads(call.arguments)) if recover and call.id not in repeated else repeated[call.id]
            self._history.append(ToolResult(call.id, text))
        self._outputs += [self._recovered] * (1 + len(calls))
        return reply


def measure(calls: Sequence[Call], policies: Policies, is_billed: Callable[[Call], bool]) -> Measured:
    """A call that is not billed still passes through each policy, and warms the cache."""
    logged, check, count = _Logged(), UsageCheck(), 0
    with ExitStack() as stack:
        accounts = {name: _Account(name, stack.enter_context(start()), logged) for name, start in policies.items()}
        for call, unlogged in zip(calls, unlogged_tokens(calls, logged.size), strict=True):
            logged.advance(call.request)
            billed = is_billed(call)
            count += billed
            arguments = argument_strings(call.reply) if billed else []
            needs = list(find_evidence(arguments, logged.results, logged.other_texts)) if arguments else []
            tokens = {name: account.send(call, unlogged, needs, billed) for name, account in accounts.items()}
            if billed and call.counted:
                check += UsageCheck(1, tokens[BASELINE], call.counted)
    figures = {name: account.figures for name, account in accounts.items()}
    return Measured(count, figures, [o for o in logged.all_outputs.values() if o.requests], check)
