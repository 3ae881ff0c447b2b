"""One attempt's use of the gateway, and what the gateway sees that ends the attempt."""

import asyncio
import time
from dataclasses import dataclass, field

from arms.protocols import ModelAccess
from harness.gateway.accounts import Account
from harness.gateway.call import Answer, Call
from harness.gateway.endpoints import Upstream
from harness.gateway.expectations import describe_unmet
from harness.gateway.hints import with_hint
from harness.gateway.outbound import Outbound
from harness.gateway.serving import SCRIPT_FAILED
from harness.gateway.treatment import Treatment
from harness.stops import Stop
from harness.store.sent_results import SentResults

MOST_REFUSALS = 1000
"""How many of an attempt's refused calls are recorded. They are free, so no cap limits them."""


@dataclass
class Admission:
    """Only the gateway changes it."""

    access: ModelAccess
    account: Account
    upstream: Upstream
    mark: str
    sent: SentResults
    treatment: Treatment
    streams: bool
    began: float = field(default_factory=time.monotonic)
    stops: list[Stop] = field(default_factory=list)
    """What the gateway has seen that ends the attempt."""
    in_flight: dict[asyncio.Task[Answer], Call] = field(default_factory=dict)
    broken: dict[int, Stop] = field(default_factory=dict)
    """The streams that broke in the agent's hands and that it has not asked for again, by a hash of their messages."""
    refusals: int = 0

    def note_refusal(self, reason: str) -> None:
        self.refusals += 1
        if self.refusals <= MOST_REFUSALS:
            self.account.observe("refusal", reason[:400])

    def halt_run(self, why: str | None = None) -> None:
        """The treatment was not applied, so nothing more is worth paying for. By default the requests show why."""
        why = why or describe_unmet(self.treatment.missing)
        cause = f"the treatment of {self.account.key.arm} was not applied: {why}"
        self.stops.append(Stop("treatment", cause))
        self.account.halt_run(cause)
        self.account.observe("untreated", cause)

    def note_answer(self, answer: Answer, outbound: Outbound) -> None:
        """Add the stop that an answer calls for, if any."""
        # An arm may recover from an overflow or a bad request, and fails by its own crash if it does not. But where
        # the provider has accepted nothing yet, a bad request means a bad setting, such as an --effort that it lacks.
        accepted = any(call.error is None and call.model == outbound.model for call in self.account.calls)
        if answer.stop:
            self.stops.append(answer.stop)
        elif answer.error.get("code") == SCRIPT_FAILED:
            self.stops.append(Stop("model", answer.error["message"]))
        elif answer.problem == "policy":
            # Asking again would not help. An arm can do without a side call, but not without its next step.
            if outbound.purpose == "solve":
                self.stops.append(Stop("model", answer.error["message"][:400]))
        elif answer.problem not in (None, "overflow") and not (answer.problem == "request" and accepted):
            self.stops.append(Stop("provider", f"the provider failed: {with_hint(answer.reason)}"))
