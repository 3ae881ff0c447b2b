"""Conversations with pi and with Prime Agent, which differ in how they show that they are idle."""

import asyncio
import re
from abc import ABC, abstractmethod
from pathlib import Path

from arms.hosts.rpc import Rpc
from arms.json_lines import Refused
from arms.protocols import ArmError, Process
from prime_context.wire.records import Json

CLOSE_SECONDS = 30
QUIET_SECONDS = 0.25
TOO_SHORT = re.compile("Nothing to compact|too short to compact|Already compacted")
CHILD_ENDED = ("done", "error", "cancelled")


class Driver(ABC):
    HOME: str
    """The host's own folder, under the user's."""

    def __init__(self, process: Process, log: Path) -> None:
        self.rpc = Rpc(process, log, self._event)
        self._working = False
        self._model_error: str | None = None
        self._extension_error: str | None = None

    async def prompt(self, text: str) -> None:
        self._working = True
        # After a compaction, Prime Agent refuses a prompt that does not say how to queue it.
        await self._wait(await self.rpc.ask("prompt", message=text, streamingBehavior="followUp"))
        self._working = False
        self._check()

    async def compact(self) -> None:
        try:
            await self.rpc.ask("compact")
        except Refused as refusal:
            if not TOO_SHORT.search(str(refusal)):
                raise
        self._check()

    async def commands(self) -> list[str]:
        return [command["name"] for command in (await self.rpc.ask("get_commands"))["commands"]]

    async def close(self) -> None:
        # A host that is stopped at work would finish that work first.
        await self.rpc.stop(0 if self._working else CLOSE_SECONDS)

    @abstractmethod
    async def _wait(self, accepted: Json) -> None:
        """Return once the host will do nothing more by itself."""

    def _event(self, event: Json) -> None:
        if event["type"] == "extension_error":
            self._extension_error = self._extension_error or f"an extension failed: {event.get('error')}"
        elif event["type"] == "message_end" and (message := event["message"])["role"] == "assistant":
            failed = message.get("stopReason") == "error"
            self._model_error = f"the model call failed: {message.get('errorMessage')}" if failed else None

    def _check(self) -> None:
        """The host carries on without an extension that failed, and the attempt would measure the wrong arm."""
        if problem := self._extension_error or self._model_error:
            raise ArmError(problem)


class Pi(Driver):
    HOME = ".pi/agent"

    async def _wait(self, accepted: Json) -> None:
        if accepted.get("disposition") != "handled":
            await self.rpc.until(lambda: not self._working)

    def _event(self, event: Json) -> None:
        super()._event(event)
        if event["type"] in ("agent_start", "agent_settled"):
            self._working = event["type"] == "agent_start"


class PrimeAgent(Driver):
    """It has no event for being idle: compaction, a goal or a child can start it again after `agent_end`."""

    HOME = ".prime/agent"

    def __init__(self, process: Process, log: Path) -> None:
        super().__init__(process, log)
        self._events = 0
        self._running = False
        self._children: dict[str, str] = {}

    async def _wait(self, accepted: Json) -> None:
        while True:
            await self.rpc.until(lambda: not self._running and all(s in CHILD_ENDED for s in self._children.values()))
            events = self._events
            await asyncio.sleep(QUIET_SECONDS)
            state = await self.rpc.ask("get_state")
            actions, goal = state.get("sessionActions") or {}, state.get("goal") or {}
            waiting = actions.get("queuedCount") or actions.get("active") or goal.get("active")
            if events == self._events and not (state["isStreaming"] or state["isCompacting"] or waiting):
                return

    def _event(self, event: Json) -> None:
        super()._event(event)
        self._events += 1
        if event["type"] in ("agent_start", "agent_end"):
            self._running = event["type"] == "agent_start"
        elif event["type"] == "rlm_child_update":
            self._children[event["child"]["id"]] = event["child"]["status"]
