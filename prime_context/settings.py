"""Reads the user's and the project's settings, and keeps the list of trusted projects."""

import hashlib
import json
import logging
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from prime_context.config import Config
from prime_context.errors import BadInput, plain
from prime_context.skills.library import read_small
from prime_context.user_files import nearest
from prime_context.wire.records import Json

log = logging.getLogger(__name__)

FILE = ".prime/agent/prime-context.json"
SIZES = ("minTextBytes", "capsuleMaxBytes", "readMaxBytes")
KEYS = list(Config().model_dump())
ALL_OFF: Json = {
    "enabled": False,
    "auxiliaryMode": "off",
    "autoLearn": "off",
    "skillBudgetTokens": 0,
    "systemPolicy": False,
}
SWITCH_OF_MODEL = {"auxiliaryModel": "auxiliaryMode", "learningModel": "autoLearn"}
"""Without the model that the user chose, these calls would go to one that may be dearer."""


def default_home() -> Path:
    return Path(os.environ.get("PRIME_CONTEXT_HOME") or Path.home() / ".prime/agent/prime-context").absolute()


@dataclass(frozen=True, slots=True)
class LoadedSettings:
    config: Config
    trusted: bool = False
    files: list[Path] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """What could not be understood, and what is off because of it."""
    held: list[str] = field(default_factory=list)
    """What waits for trust."""

    @property
    def problems(self) -> list[str]:
        return self.faults + self.held


def load(home: Path, project: Path) -> LoadedSettings:
    """`read_files`, with a warning for each fault."""
    found = read_files(home, project)
    for fault in found.faults:
        log.warning("%s", plain(fault))
    return found


def read_files(home: Path, project: Path) -> LoadedSettings:
    """Never fails. Whatever the user may have meant to turn off, in words that cannot be understood, is off."""
    user_file, project_file = Path.home().resolve() / FILE, project / FILE
    trusted = os.path.exists(_trust_file(home, project))
    files = list(filter(_may_exist, dict.fromkeys([user_file, project_file])))
    values = Config().model_dump()
    faults, held = [], []
    for path in files:
        given, mistakes = _understand(path)
        for key, value in given.items():
            if trusted or path == user_file or _is_harmless(key, value, values[key]):
                values[key] = value
            else:
                stays = f"{key} stays {json.dumps(values[key])}"
                held.append(f"{path}: {stays} until you run `prime-context trust` in this project")
        for mistake, off in mistakes:
            values |= off
            faults.append(f"{path}: {mistake} ({_outcome(off)} until that is mended)")
    return LoadedSettings(Config.model_validate(values), trusted, files, faults, held)


def _may_exist(path: Path) -> bool:
    """A file in a folder that cannot be entered may turn something off, too."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _understand(path: Path) -> tuple[Json, list[tuple[str, Json]]]:
    """A file's valid settings, and each mistake in it with what that turns off."""
    try:
        pairs = _read(path)
    except BadInput as error:
        return {}, [(str(error), ALL_OFF)]
    given: Json = {}
    mistakes = []
    for key, value in pairs:
        if mistake := _mistake(key, value, given):
            mistakes.append((mistake, _at_stake(key, value)))
        else:
            given[key] = value
    return given, mistakes


def _read(path: Path) -> tuple[tuple[str, object], ...]:
    """An object is read as a tuple of its pairs, so that a repeated key is seen."""
    text = read_small(path)
    try:
        given = json.loads(text, object_pairs_hook=tuple)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"it is not JSON, which has no comments or trailing commas: {error}") from None
    if not isinstance(given, tuple):
        raise BadInput("it must hold one JSON object")
    return given


def _mistake(key: str, value: object, earlier: Json) -> str:
    if key not in KEYS:
        meant = nearest(key, KEYS)
        return f"there is no setting {key[:60]!r}" + (f"; did you mean {meant}?" if meant else "")
    try:
        Config.model_validate({key: value}, strict=True)
    except ValidationError as error:
        return f"{key} is not valid: {error.errors()[0]['msg']}"
    return f"{key} is given twice, with different values" if earlier.get(key, value) != value else ""


def _at_stake(key: str, value: object) -> Json:
    """What an entry with a mistake in it may have been meant to turn off."""
    meant = nearest(key, KEYS) or ""
    if (switch := SWITCH_OF_MODEL.get(meant, meant)) in ALL_OFF:
        return {switch: ALL_OFF[switch]}
    # A nested object may hold any setting.
    says_off = isinstance(value, tuple) or str(value).lower() in ("false", "off", "no")
    return ALL_OFF if says_off or key.lower().startswith("disable") else {}


def _outcome(off: Json) -> str:
    if off == ALL_OFF:
        return "the engine, its model calls and skills are off"
    return ", ".join(f"{key} is {json.dumps(value)}" for key, value in off.items()) or "it is left out"


def _is_harmless(key: str, value: Any, so_far: Any) -> bool:
    """Whether a stranger's project may set it."""
    switches_off = key in ALL_OFF and value == ALL_OFF[key]
    return key in SIZES or switches_off or value == so_far or (key == "skillBudgetTokens" and value < so_far)


def _trust_file(home: Path, project: Path) -> Path:
    return home / "trusted" / hashlib.sha256(os.fsencode(project)).hexdigest()


def set_trust(home: Path, project: Path, trusted: bool) -> None:
    path = _trust_file(home, project)
    if trusted:
        for folder in (home, path.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(0o600)
        path.write_text(json.dumps({"format": 1, "project": str(project)}))
    else:
        path.unlink(missing_ok=True)
