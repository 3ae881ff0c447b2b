"""Puts an agent together: which extensions it has, and in which order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from arms.agent.bash import Bash
from arms.agent.branches import Branches
from arms.agent.client import Client
from arms.agent.control import LEDGER, Policy, control
from arms.agent.extension import Extension
from arms.agent.loop import SYSTEM_PROMPT, Agent
from arms.agent.session import Front
from arms.agent.transcript import Transcript
from arms.protocols import Surroundings


@dataclass(frozen=True)
class Blueprint:
    system_prompt: str = SYSTEM_PROMPT
    most_characters: int | None = None
    policy: Policy | None = None
    extensions: Callable[[Transcript], Sequence[Extension]] = lambda _: ()
    """Makes the optional ones, for the agent and again for each of its children."""


def start_agent(
    blueprint: Blueprint,
    surroundings: Surroundings,
    transcript: Transcript,
    front: Front | None = None,
    parents: Sequence[str] = (),
) -> Agent:
    front = front or Front()
    extensions = [Bash(surroundings.shell, blueprint.most_characters), *blueprint.extensions(transcript), Branches()]
    if blueprint.policy:
        first, last = control(blueprint.policy, surroundings.folder / LEDGER, (*parents, transcript.id), front.confirm)
        extensions = [first, *extensions, last]
    return Agent(Client(surroundings.model), transcript, extensions, blueprint.system_prompt, front, parents)
