"""Follows an attempt's requests, to record what its arm really sent and to prove that its treatment was applied."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Sequence

from arms.protocols import Expectation
from harness.gateway.accounts import Account
from harness.gateway.expectations import unmet
from harness.gateway.tools import added_skills, declared_tools, offered_tools
from harness.store.first_request import SentRequest, save_first_request
from prime_context.wire.records import Assistant
from reports.data.schema import Observed

CHANCES = 2
"""How many main requests may be searched for what is expected. The last is not forwarded unless all is found."""
SESSION_FIELDS = ("metadata", "client_metadata", "prompt_cache_key", "safety_identifier", "user")
# Ids, Claude Code's checksum of the request, and the ports of loopback.
SESSION_TEXT = re.compile(r"[0-9a-f-]{16,}|cch=\w+|(?<=127\.0\.0\.1:)\d+")


class Treatment:
    """A main request is one of the agent's own conversation: not a side call, a summary or a subagent's."""

    def __init__(self, account: Account, expectations: Sequence[Expectation]) -> None:
        self.missing = list(expectations)
        self.requests = 0
        """How many main requests there have been."""
        self._account = account
        self._model: str | None = None
        self._has_tools = False
        self._opening: SentRequest | None = None
        """A request without tools. It is the first main one only if the agent turns out to have none."""
        self._recorded: dict[Observed, set[str]] = defaultdict(set)

    @property
    def failed(self) -> bool:
        return bool(self.missing) and self.requests >= CHANCES

    @property
    def awaits_tools(self) -> bool:
        return any(expectation.kind != "text" for expectation in self.missing)

    def see(self, sent: SentRequest) -> bool:
        """Take note of a request whose purpose is `solve`, and say whether it is a main one."""
        request, has_tools = sent.request, any(declared_tools(sent.body))
        if self._model is not None:
            if request.model != self._model or (self._has_tools and not has_tools):
                return False
        elif not has_tools:
            if not any(isinstance(message, Assistant) for message in request.messages):
                if self._opening is None or self._opening.request.model != self._account.endpoint.name:
                    self._opening = sent
                return False
            self.conclude()
        self._has_tools |= has_tools
        self._note(sent)
        return True

    def conclude(self) -> None:
        """No request with tools is to be expected any more."""
        if self._opening and not self.requests:
            self._note(self._opening)

    def _note(self, sent: SentRequest) -> None:
        account, request = self._account, sent.request
        if not self.requests:
            self._model = request.model
            save_first_request(account.folder, sent)
            account.observe("model", request.model)
            account.observe("system_prompt", sent.system_prompt)
            account.observe("first_request", _digest(sent))
        self.requests += 1
        self._record_once("effort", {request.effort or ""})
        self._record_once("offered_tool", offered_tools(sent))
        self._record_once("skill", added_skills(sent))
        if self.missing:
            sought, self.missing = self.missing, unmet(self.missing, sent)
            self._record_once("treated", {each.what for each in sought} - {each.what for each in self.missing})

    def _record_once(self, kind: Observed, values: set[str]) -> None:
        self._account.observe(kind, *sorted(values - self._recorded[kind]))
        self._recorded[kind] |= values


def _digest(sent: SentRequest) -> str:
    """The same for two requests that differ only in what names their sessions."""
    text = json.dumps({key: value for key, value in sent.body.items() if key not in SESSION_FIELDS}, sort_keys=True)
    return hashlib.sha256(SESSION_TEXT.sub("", text).encode()).hexdigest()[:16]
