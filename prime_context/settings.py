"""Reads the user's and the project's settings, and keeps the list of trusted projects."""

import difflib
import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from prime_context.config import Config
from prime_context.errors import BadInput
from prime_context.skills.library import read_small
from prime_context.wire.records import Json

FILE = ".prime/agent/prime-context.json"
SIZES = ("minTextBytes", "capsuleMaxBytes", "readMaxBytes")


def default_home() -> Path:
    return Path(os.environ.get("PRIME_CONTEXT_HOME") or Path.home() / ".prime/agent/prime-context").absolute()


@dataclass(frozen=True, slots=True)
class Settings:
    config: Config
    trusted: bool = False
    files: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def load(home: Path, project: Path) -> Settings:
    """Never fails: what is wrong is left out, and listed."""
    user_file, project_file = Path.home().resolve() / FILE, project / FILE
    trusted = os.path.exists(_trust_file(home, project))
    files = [path for path in dict.fromkeys([user_file, project_file]) if os.path.lexists(path)]
    values = Config().model_dump()
    problems = []
    for path in files:
        try:
            given = _read(path)
        except BadInput as error:
            problems.append(f"{path} is ignored: {error}")
            continue
        for key, value in given.items():
            if fault := _fault(key, value, values, trusted or path == user_file):
                problems.append(f"{path}: {fault}")
            else:
                values[key] = value
    return Settings(Config.model_validate(values), trusted, files, problems)


def _read(path: Path) -> Json:
    text = read_small(path)
    try:
        given = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"it is not JSON, which has no comments or trailing commas: {error}") from None
    if not isinstance(given, dict):
        raise BadInput("it must hold one JSON object")
    return given


def _fault(key: str, value: object, so_far: Json, trusted: bool) -> str:
    if key not in so_far:
        nearest = difflib.get_close_matches(key[:60], so_far, n=1)
        return f"there is no setting {key[:60]!r}" + (f"; did you mean {nearest[0]}?" if nearest else "")
    stays = f"{key} stays {json.dumps(so_far[key])}"
    try:
        Config.model_validate({key: value}, strict=True)
    except ValidationError as error:
        return f"{stays}: {error.errors()[0]['msg']}"
    switches_off = value is False or (key in ("auxiliaryMode", "autoLearn") and value == "off")
    smaller = key == "skillBudgetTokens" and value < so_far[key]
    if trusted or key in SIZES or switches_off or smaller or value == so_far[key]:
        return ""
    return f"{stays} until you run `prime-context trust` in this project"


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
