"""Puts an agent together: which extensions it has, and in which order."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from arms.agent.autonomous import Autonomous, ChildTokens
from arms.agent.bash import Bash
from arms.agent.branches import Branches
from arms.agent.children import Children
from arms.agent.client import Client
from arms.agent.control import LEDGER, Policy, control
from arms.agent.extension import Extension
from arms.agent.goal import Goal
from arms.agent.ipython.tool import NEEDS, IPython
from arms.agent.loop import SYSTEM_PROMPT, Agent
from arms.agent.session import Front
from arms.agent.transcript import Transcript
from arms.protocols import Needs, Surroundings

ToolName = Literal["bash", "ipython"]
CHILDREN = "children"


@dataclass(frozen=True)
class Blueprint:
    system_prompt: str = SYSTEM_PROMPT
    tool: ToolName = "bash"
    most_characters: int | None = None
    policy: Policy | None = None
    extensions: Callable[[Transcript, bool], Iterable[Extension]] = lambda transcript, child: ()
    """Makes the optional ones, for the agent and again for each of its children."""


def needs_of(tool: ToolName | None) -> Needs:
    return NEEDS if tool == "ipython" else Needs()


def start_agent(
    blueprint: Blueprint,
    surroundings: Surroundings,
    transcript: Transcript,
    front: Front | None = None,
    parents: Sequence[str] = (),
    autonomous: Autonomous | None = None,
) -> Agent:
    """The last two arguments are for a child."""
    front, chain, system = front or Front(), (*parents, transcript.id), blueprint.system_prompt
    shell, model, folder = surroundings.shell, surroundings.model, surroundings.folder
    autonomous = autonomous or Autonomous(shell)

    def start_child(path: Path) -> Agent:
        return start_agent(blueprint, surroundings, Transcript(path, model), front, chain, autonomous)

    extensions: list[Extension]
    if blueprint.tool == "ipython":
        system = system.replace(SYSTEM_PROMPT, SYSTEM_PROMPT.replace("a bash tool", "an ipython tool"))
        extensions = [IPython(shell, blueprint.most_characters), Children(folder / CHILDREN, start_child)]
    else:
        extensions = [Bash(shell, blueprint.most_characters)]
    extensions += [*blueprint.extensions(transcript, bool(parents)), Branches()]
    extensions += [ChildTokens(autonomous)] if parents else [autonomous, Goal()]
    if blueprint.policy:
        first, last = control(blueprint.policy, folder / LEDGER, chain, front.confirm)
        extensions = [first, *extensions, last]
    return Agent(Client(model), transcript, extensions, system, front, parents)
