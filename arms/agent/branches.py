"""Moving within the tree of a conversation, at the wish of the user or of the agent."""

from collections.abc import Mapping, Sequence

from arms.agent.compaction import summarise
from arms.agent.extension import Command, CommandError, Extension, Origin, ToolError
from arms.agent.session import KernelFunction
from prime_context.wire.outline import describe, outline
from prime_context.wire.records import Reply, ToolResult

INSTRUCTION = """\
<branch>The conversation is about to move to another branch. Its last {count} messages will be dropped, starting with \
this one: {first}
Call no tool; reply only with a short summary of those messages: what was tried, what was learnt, and which files \
and processes were changed, since those stay as they are.</branch>"""


class Branches(Extension):
    _wanted: str | None = None

    def commands(self) -> Mapping[str, Command]:
        return {"/tree": self._show, "/branch": self._command}

    def kernel_functions(self) -> Sequence[KernelFunction]:
        leave = "when the cell ends, goes back to there; what came after is replaced by a summary, and files stay"
        return [
            KernelFunction("tree.mark", (), "returns an id for this point of the conversation", self._mark),
            KernelFunction("tree.branch", ("id",), leave, self._ask_for),
        ]

    async def agent_start(self, origin: Origin) -> None:
        # A cell that was interrupted may have asked for one.
        self._wanted = None

    async def turn_end(self, reply: Reply, results: Sequence[ToolResult]) -> None:
        # Not sooner, or the cell's result would land on the new branch without its call.
        target, self._wanted = self._wanted, None
        if target:
            await self._move(target)

    async def _show(self, _: str) -> str:
        return "\n".join(outline(self.session.transcript.tree)) or "Nothing has been said yet."

    async def _command(self, target: str) -> str:
        if target not in self.session.transcript.tree:
            raise CommandError("/branch takes the id of an entry to go on from; /tree lists them")
        await self._move(target)
        return f"Now on a new branch, after {target}."

    async def _mark(self) -> str:
        return self.session.transcript.leaf or ""

    async def _ask_for(self, target: str) -> str:
        if target not in self.session.transcript.tree:
            raise ToolError(f"there is no entry {target!r}; tree.mark() gives an id")
        self._wanted = target
        return "The conversation will branch when this cell ends."

    async def _move(self, target: str) -> None:
        transcript, summary = self.session.transcript, ""
        target = transcript.tree.after_results(target)
        staying = set(transcript.tree.ids(target))
        if left := [message for key, message in transcript.keyed_history if key not in staying]:
            instruction = INSTRUCTION.format(count=len(left), first=describe(left[0]))
            summary = await summarise(self.session, transcript.history, instruction, "branch_summary")
        transcript.add_branch(target, summary)
        for extension in self.session.extensions:
            await extension.moved()
