"""What the engine adds of its own accord: skills, a scout, a distillation, a hint; and learning. See docs/skills.md."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from prime_context.advice import learning, signs
from prime_context.advice.calls import Calls, describe
from prime_context.advice.choosing import SCOUT, Chooser, size
from prime_context.advice.distill import DISTILL, distill
from prime_context.advice.hint import HINT, hint
from prime_context.archive.journal import Archive
from prime_context.config import Config
from prime_context.errors import BadInput
from prime_context.skills.library import Library
from prime_context.views.outgoing import Ask, OutgoingRequest

AUTOMATIC = "automatic learn"
AUTOMATIC_TOPIC = "how the failure below was put right, so that it can be avoided next time"
UNTRUSTED = "this project is not trusted; run `prime-context trust` in it"


class Advisor:
    """The library is read once, here. What a conversation was shown stays in its archive, whatever becomes of it."""

    def __init__(
        self,
        archive: Archive,
        config: Config,
        cwd: Path,
        trusted: bool,
        get_ask: Callable[[], Ask | None],
        *,
        explicit: bool = False,
    ) -> None:
        self._archive, self._config, self._cwd = archive, config, cwd
        self._calls = Calls(archive, get_ask, config.auxiliary_model)
        self._auxiliary = config.auxiliary_mode != "off"
        # Whoever passes settings of their own gets no library but the one that they name in full.
        named = not explicit or os.path.isabs(os.path.expanduser(config.library_path))
        self._library = library = Library(config.library_path, cwd) if named else None
        self._loaded = library is not None and (explicit or trusted or not library.in_project)
        skills, self._problems = library.load() if library and self._loaded else ([], [])
        if library and not self._loaded and library.files():
            self._problems.append(f"the skills in {library.folder} are not loaded: {UNTRUSTED}")
        budget = config.skill_budget_tokens
        self._chooser = Chooser(skills, budget, self._calls if self._auxiliary else None)
        self._problems += [
            f"the skill `{skill.name}` is never added: it has about {size(skill)} tokens, over skillBudgetTokens"
            for skill in skills
            if 0 < budget < size(skill)
        ]
        self._turn: OutgoingRequest | None = None
        self._learning: Future[list[Path]] | None = None

    def on_turn(self, turn: OutgoingRequest) -> None:
        self._turn = turn
        self._collect()
        self._chooser.on_turn(turn)
        if self._auxiliary:
            distill(turn, self._archive, self._calls)
            hint(turn, self._calls)
            self._learn_automatically(turn)

    def learn(self, argv: Sequence[str]) -> str:
        """`/pc learn`."""
        topic, material = learning.read_arguments(argv, self._cwd)
        if not self._library:
            raise BadInput("there is no library to learn into: set libraryPath to an absolute path")
        if not (ask := self._calls.get_ask()):
            raise BadInput("learning needs a model: use `/pc learn` in `pcbench agent`, pi or Prime Agent")
        self._library.check_writable()
        material = material or (signs.latest_steps(self._turn) if self._turn else "")
        self._calls.claim(learning.PURPOSE, topic)
        try:
            written = self._learn(ask, self._library, topic, material)
        except Exception as error:  # each front's `ask` raises its own kinds
            raise BadInput(f"nothing was learnt: {describe(error)}") from error
        if not written:
            return "The model found nothing new to keep; nothing was written."
        when = "It is active from the next start." if self._loaded else f"It will not be loaded: {UNTRUSTED}."
        return "\n".join([*(f"Wrote {path}" for path in written), when])

    def counts(self) -> dict[str, int]:
        self._collect()
        made = self._calls.counts()
        purposes = (SCOUT.purpose, DISTILL.purpose, HINT.purpose, learning.PURPOSE, AUTOMATIC)
        return {"skills loaded": len(self._chooser.skills)} | {f"{name} calls": made[name] for name in purposes}

    def problems(self) -> list[str]:
        self._collect()
        return self._problems + self._calls.problems()

    def close(self) -> None:
        """Wait for automatic learning, so that a call that has been paid for is not lost."""
        self._collect(wait=True)

    def _learn(self, ask: Ask, library: Library, topic: str, material: str) -> list[Path]:
        model = self._config.learning_model or self._config.auxiliary_model
        return learning.learn(ask, model, library, self._config.skill_budget_tokens, topic, material)

    def _learn_automatically(self, turn: OutgoingRequest) -> None:
        # A skill that would never be loaded cannot pay.
        wanted = self._config.auto_learn != "off" and self._loaded and self._config.skill_budget_tokens
        if not (wanted and self._library and (ask := self._calls.get_ask())) or self._calls.made(AUTOMATIC):
            return
        if material := signs.lesson(turn):
            with suppress(BadInput):
                self._library.check_writable()
                if self._calls.claim(AUTOMATIC, "", most=1):
                    pool = ThreadPoolExecutor(1, "prime-context-learn")
                    self._learning = pool.submit(self._learn, ask, self._library, AUTOMATIC_TOPIC, material)
                    pool.shutdown(wait=False)

    def _collect(self, wait: bool = False) -> None:
        """Note how learning ended. Its own thread cannot, since the archive serves one thread at a time."""
        if (future := self._learning) and (wait or future.done()):
            self._learning = None
            with suppress(OSError):
                if error := future.exception():
                    self._calls.settle(AUTOMATIC, "", error=describe(error))
                else:
                    self._calls.settle(AUTOMATIC, "", "\n".join(map(str, future.result())))
