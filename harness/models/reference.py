"""`--model reference`: has the agent apply each task's own solution, which tests a set-up at no cost."""

from harness.errors import Fault
from harness.models.protocol import Caller
from harness.models.shell_tools import shell_call, waiting_call
from harness.models.simulated import Move, Player, ScriptFailed, SimulatedModel
from harness.sandbox.container import TransferError
from prime_context.wire.records import Assistant, Request


class ReferenceModel(SimulatedModel):
    async def player(self, caller: Caller) -> Player:
        return _Reference(caller)


class _Reference(Player):
    """Each stage takes one command, if it has a solution, and one reply that ends it."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._stage = 1
        self._applied = False

    async def move(self, request: Request) -> Move:
        task, finish = self._caller.task.task, self._caller.arm.finish
        if waiting := waiting_call(request):
            return Move(Assistant(calls=(waiting,)))
        if self._stage > len(task.stages):
            raise ScriptFailed("the arm went on after the task's last stage")
        if not self._applied and (command := await self._command()):
            self._applied = True
            return Move(Assistant(calls=(shell_call(request, f"apply_{self._stage}", command, task.seconds),)))
        calls = (shell_call(request, f"finish_{self._stage}", finish),) if finish else ()
        self._stage, self._applied = self._stage + 1, False
        return Move(Assistant("Done.", calls))

    async def _command(self) -> str | None:
        try:
            return await self._caller.workspace.reference(self._stage)
        except (Fault, TransferError, OSError) as error:
            raise ScriptFailed(f"the reference cannot be applied: {error}") from error
