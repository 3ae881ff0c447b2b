"""An arm: a TOML file, built in or a user's own."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import Field

from arms.agent import bash, compaction
from arms.agent.client import Client, load_sdk
from arms.agent.context import ContextEngine
from arms.agent.extension import Extension
from arms.agent.loop import SYSTEM_PROMPT, Agent
from arms.agent.mask import Mask
from arms.agent.transcript import Transcript
from arms.protocols import Conversation, Effort, Needs, Surroundings
from arms.toml_file import FileError, Strict, read_text, read_toml, suggestion, validate
from prime_context import Config
from prime_context.prompt import POLICY, TOOL
from prime_context.wire.apis import ApiName

BUILT_IN = Path(__file__).parent
TRANSCRIPT = "transcript.jsonl"


class Choices(Strict):
    """None leaves a choice to the arm that is extended, or to the run."""

    model: str | None = None
    effort: Effort | None = None
    base_url: str | None = None
    price: str | None = None
    policy: bool | None = None
    engine: Config | None = None
    keep_results: int | None = Field(None, ge=0)
    max_result_characters: int | None = Field(None, ge=500, le=bash.MOST_CHARACTERS)


class ArmFile(Choices):
    description: str = ""
    extends: str | None = None
    system_prompt_file: str | None = None


class Settings(Choices):
    """All that decides how an arm behaves, with its files read and its ancestors applied."""

    system_prompt: str = SYSTEM_PROMPT


@dataclass(frozen=True)
class Arm:
    name: str
    description: str
    settings: Settings

    @property
    def version(self) -> str:
        return version("pcbench")

    @property
    def instructions(self) -> str:
        """A digest of the fixed text that the model is sent. Only a live model shows what a change to it does."""
        engine = self.settings.engine
        texts = [self._system_prompt, compaction.INSTRUCTION, bash.TOOL.description]
        texts += [TOOL.description, POLICY * engine.system_policy] if engine else []
        return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:16]

    @property
    def _system_prompt(self) -> str:
        return f"{self.settings.system_prompt}\n\n{POLICY}" if self.settings.policy else self.settings.system_prompt

    @property
    def needs(self) -> Needs:
        return Needs()

    def prepare(self, api: ApiName) -> None:
        """Do once, before any clock runs, what the first attempt would otherwise be charged for."""
        load_sdk(api)

    def start(self, surroundings: Surroundings) -> Conversation:
        transcript = Transcript(surroundings.folder / TRANSCRIPT, surroundings.model)
        extensions: list[Extension] = [bash.Bash(surroundings.shell, self.settings.max_result_characters)]
        if self.settings.engine:
            extensions.append(ContextEngine(transcript.id, surroundings.folder / "archive", self.settings.engine))
        if self.settings.keep_results is not None:
            extensions.append(Mask(self.settings.keep_results))
        return Agent(Client(surroundings.model), transcript, extensions, self._system_prompt)


def _find(reference: str, base: Path) -> Path:
    known = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    path = known.get(reference) or base / os.path.expanduser(reference)
    if path.is_file():
        return path.resolve()
    if reference.endswith(".toml"):
        raise FileError(f"there is no arm file {path}")
    files = [file.name for file in sorted(base.glob("*.toml")) if file.stem == reference]
    raise FileError(f"unknown arm `{reference}`; {suggestion(reference, files or list(known))}")


def _settings(path: Path, descendants: tuple[Path, ...] = ()) -> tuple[ArmFile, dict[str, Any]]:
    if path in descendants:
        raise FileError(f"{path}: `extends` leads back to this file")
    file = validate(ArmFile, read_toml(path), path)
    settings = _settings(_find(file.extends, path.parent), (*descendants, path))[1] if file.extends else {}
    if file.system_prompt_file:
        settings["system_prompt"] = read_text(path.parent / file.system_prompt_file).strip()
    own = file.model_dump(include=set(Choices.model_fields), exclude_unset=True)
    if file.engine:
        own["engine"] = settings.get("engine", {}) | own["engine"]
    return file, settings | own


def load_arms(references: list[str]) -> list[Arm]:
    """Arms by name or path. A name that comes again gets a number, which makes an A/A run."""
    arms: dict[str, Arm] = {}
    for reference in references:
        path = _find(reference, Path())
        file, settings = _settings(path)
        if re.search(r"[@?#]", settings.get("base_url", "")):
            raise FileError(f"{path}: `base_url` is stored with the run, so it cannot hold a password or query")
        # The name becomes part of a folder's.
        name = stem = re.sub(r"[^\w-]+", "-", path.stem)
        count = 1
        while name in arms:
            count += 1
            name = f"{stem}-{count}"
        arms[name] = Arm(name, file.description, validate(Settings, settings, path))
    return list(arms.values())
