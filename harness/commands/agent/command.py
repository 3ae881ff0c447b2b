"""Checks the options, starts the agent, and hands it each prompt."""

import asyncio
import contextlib
import re
import signal
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from arms.agent.assembly import Blueprint, start_agent
from arms.agent.autonomous import Autonomous
from arms.agent.client import ModelError
from arms.agent.commitments import Commitments
from arms.agent.context import ContextEngine
from arms.agent.control import load_policy
from arms.agent.extension import CommandError, Extension
from arms.agent.loop import Agent
from arms.agent.session import OtherModel
from arms.agent.transcript import Transcript
from arms.protocols import Surroundings
from harness.commands.agent.console import Keyboard, Narrator, front_for, note, show
from harness.commands.agent.options import AgentOptions
from harness.errors import BadInput, Fault
from harness.gateway.endpoints import ModelChoice, choose_endpoint
from harness.gateway.hints import with_hint
from harness.standalone import store
from harness.standalone.metering import Meter, chosen_caps, write_calls
from harness.standalone.workspace import checked_workspace, container_on
from prime_context.commitments import ObserverSettings
from prime_context.user_files import suggestion
from prime_context.wire.content import WireError

EXTRAS = {"context": "/pc", "commitments": "/threads"}
LEAVE = ("/quit", "/exit")


def agent(options: AgentOptions) -> bool:
    """Returns False if `/autonomous` ended at a limit."""
    try:
        if options.listing or options.search:
            for line in store.listing(options.resume, options.fork, options.sessions, options.search):
                show(line)
            return True
        with contextlib.ExitStack() as stack:
            return asyncio.run(_converse(options, stack))
    except (WireError, CommandError) as error:
        raise BadInput(str(error)) from error
    except ModelError as error:
        raise Fault(_explain(error)) from error
    except asyncio.CancelledError:
        raise Fault("interrupted; --resume goes on from here") from None


async def _converse(options: AgentOptions, stack: contextlib.ExitStack) -> bool:
    if "/" not in (name := options.model or ""):
        raise BadInput("the agent needs a live --model PROVIDER/MODEL, like openai/gpt-5.6-sol")
    choice = ModelChoice(name, options.base_url, options.api, options.effort, options.price, options.window)
    model, sessions = choose_endpoint(choice, datetime.now(UTC), with_key=True), store.sessions_folder(options.sessions)
    caps = chosen_caps(options.budget_usd, options.budget_tokens, model)
    workspace, source = checked_workspace(options.workspace, sessions), None
    if not all(prompt.strip() for prompt in options.prompt or ()):
        raise BadInput("a prompt is empty")
    if options.resume or options.fork:
        source = store.open_source(options.resume, options.fork, workspace, bool(options.workspace), stack)
        options = _with_earlier(options, store.earlier_options(source))
    kept = store.KeptOptions(
        tool=options.tool, extras=options.extras, policy=options.policy and options.policy.absolute()
    )
    policy = load_policy(options.policy) if options.policy else None
    blueprint = Blueprint(tool=options.tool or "bash", policy=policy, extensions=_extras(options, workspace))
    _on_signals(asyncio.current_task(), signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    async with container_on(workspace, options.sandbox, options.image, options.tool, options.policy) as container:
        tree, folder = store.begin(source, sessions, workspace, stack)
        stack.callback(write_calls, folder)
        limits = [model.prices and f"${caps.run_usd:g}", caps.attempt_tokens and f"{caps.attempt_tokens:,} tokens"]
        cap = " and ".join(str(limit) for limit in limits if limit)
        note(f"{model.info.name}, capped at {cap}, is working on {workspace}\nTranscript: {tree.file}")
        async with Meter.open(model, caps, folder) as meter:
            stack.callback(lambda: note(meter.spending))
            access, keyboard = await meter.access_to(OtherModel()), None if options.prompt else Keyboard()
            front = replace(front_for(keyboard), access_to=meter.access_to)
            transcript = Transcript(tree.file, access, tree, pcbench=kept.model_dump(mode="json", exclude_none=True))
            started = start_agent(blueprint, Surroundings(container, access, folder), transcript, front)
            try:
                await (_read_lines(started, keyboard) if keyboard else _take_prompts(started, options.prompt or ()))
            finally:
                await started.close()
    return not any(isinstance(each, Autonomous) and each.gave_up for each in started.session.extensions)


def _with_earlier(options: AgentOptions, earlier: store.KeptOptions) -> AgentOptions:
    kept = {name: value for name, value in earlier if value and getattr(options, name) is None}
    if kept:
        note("As before: " + " ".join(f"--{name.replace('extras', 'with')} {value}" for name, value in kept.items()))
    return replace(options, **kept)


def _extras(options: AgentOptions, workspace: Path) -> Callable[[Transcript, bool], list[Extension]]:
    names = (options.extras or "").replace(",", " ").split()
    for name in (name for name in names if name not in EXTRAS):
        raise BadInput(f"unknown extension `{name}`; {suggestion(name, list(EXTRAS))}")
    try:
        observer = ObserverSettings.from_environment() if "commitments" in names else None
    except ValueError as error:
        raise BadInput(str(error)) from error

    def make(transcript: Transcript, child: bool) -> list[Extension]:
        made: list[Extension] = [Narrator()]
        if "context" in names:
            made.append(ContextEngine(transcript.id, None, None, cwd=workspace, parent=transcript.parent))
        if observer and not child:
            made.append(Commitments(observer))
        return made

    return make


async def _take_prompts(agent: Agent, prompts: Sequence[str]) -> None:
    for prompt in prompts:
        _check_command(agent, prompt)
    for prompt in prompts:
        await agent.prompt(prompt)


async def _read_lines(agent: Agent, keyboard: Keyboard) -> None:
    """A person carries on after a mistake or a failed call. A script does not."""
    while (line := await keyboard.line()) is not None and line not in LEAVE:
        if line == "/help":
            show(" ".join(sorted([*agent.commands, *LEAVE])))
            continue
        work = asyncio.create_task(_take_prompts(agent, [line]))
        main = asyncio.current_task()
        _on_signals(work if keyboard.person else main, signal.SIGINT)
        try:
            await work
        except (CommandError, ModelError) as error:
            if not keyboard.person:
                raise
            note(_explain(error))
        except asyncio.CancelledError:
            if main and main.cancelling():
                raise
            note("Interrupted.")
        finally:
            _on_signals(main, signal.SIGINT)


def _check_command(agent: Agent, prompt: str) -> None:
    """A mistyped command would otherwise be paid for as a message. One that starts with a path is not a command."""
    name = prompt.split()[0]
    if re.fullmatch("/[a-z]+", name) and name not in (*agent.commands, "/workspace", "/tmp"):
        needed = [f"it needs --with {extra}" for extra, command in EXTRAS.items() if command == name]
        raise CommandError(f"unknown command `{name}`; {needed[0] if needed else suggestion(name, [*agent.commands])}")


def _explain(error: Exception) -> str:
    return f"the model call failed: {with_hint(str(error))}" if isinstance(error, ModelError) else str(error)


def _on_signals(task: "asyncio.Task[object] | None", *numbers: signal.Signals) -> None:
    def cancel() -> None:
        # Only once: a second cancellation would cut short the removal of the container.
        if task and not task.cancelling():
            task.cancel()

    for number in numbers:
        asyncio.get_running_loop().add_signal_handler(number, cancel)
