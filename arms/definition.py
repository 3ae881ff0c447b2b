"""An arm: a TOML file, built in or a user's own."""

import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import Field

from arms.agent.bash import Bash
from arms.agent.client import Client, load_sdk
from arms.agent.context import ContextEngine
from arms.agent.extension import Extension
from arms.agent.loop import SYSTEM_PROMPT, Agent
from arms.agent.mask import Mask
from arms.agent.transcript import Transcript
from arms.protocols import Conversation, Surroundings
from arms.toml_file import FileError, Strict, read_text, read_toml, suggestion, validate
from prime_context import Config
from prime_context.wire.apis import ApiName

BUILT_IN = Path(__file__).parent
TRANSCRIPT = "transcript.jsonl"


class ArmFile(Strict):
    description: str = ""
    extends: str | None = None
    system_prompt_file: str | None = None
    engine: Config | None = None
    keep_results: int | None = Field(None, ge=0)


class Settings(Strict):
    """All that decides how an arm behaves, with its files read and its ancestors applied."""

    system_prompt: str = SYSTEM_PROMPT
    engine: Config | None = None
    keep_results: int | None = None


@dataclass(frozen=True)
class Arm:
    name: str
    description: str
    settings: Settings

    @property
    def version(self) -> str:
        return version("pcbench")

    def prepare(self, api: ApiName) -> None:
        """Do once, before any clock runs, what the first attempt would otherwise be charged for."""
        load_sdk(api)

    def start(self, surroundings: Surroundings) -> Conversation:
        transcript = Transcript(surroundings.folder / TRANSCRIPT, surroundings.model)
        extensions: list[Extension] = [Bash(surroundings.shell)]
        if self.settings.engine:
            extensions.append(ContextEngine(transcript.id, surroundings.folder / "archive", self.settings.engine))
        if self.settings.keep_results is not None:
            extensions.append(Mask(self.settings.keep_results))
        return Agent(Client(surroundings.model), transcript, extensions, self.settings.system_prompt)


def _find(reference: str, base: Path) -> Path:
    known = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    path = known.get(reference) or base / Path(reference).expanduser()
    if path.is_file():
        return path.resolve()
    if reference.endswith(".toml"):
        raise FileError(f"there is no arm file {path}")
    raise FileError(f"unknown arm `{reference}`; {suggestion(reference, list(known))}")


def _settings(path: Path, descendants: tuple[Path, ...] = ()) -> tuple[ArmFile, dict[str, Any]]:
    if path in descendants:
        raise FileError(f"{path}: `extends` leads back to this file")
    file = validate(ArmFile, read_toml(path), path)
    settings = _settings(_find(file.extends, path.parent), (*descendants, path))[1] if file.extends else {}
    if file.system_prompt_file:
        settings["system_prompt"] = read_text(path.parent / file.system_prompt_file).strip()
    if file.engine:
        settings["engine"] = settings.get("engine", {}) | file.engine.model_dump(exclude_unset=True)
    if file.keep_results is not None:
        settings["keep_results"] = file.keep_results
    return file, settings


def load_arms(references: list[str]) -> list[Arm]:
    """Arms by name or path. A name that comes again gets a number, which makes an A/A run."""
    arms: dict[str, Arm] = {}
    for reference in references:
        path = _find(reference, Path())
        file, settings = _settings(path)
        # The name becomes part of a folder's.
        name = stem = re.sub(r"[^\w-]+", "-", path.stem)
        count = 1
        while name in arms:
            count += 1
            name = f"{stem}-{count}"
        arms[name] = Arm(name, file.description, validate(Settings, settings, path))
    return list(arms.values())
