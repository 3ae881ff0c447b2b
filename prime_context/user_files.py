"""Reads a TOML file that a user wrote into a pydantic model, with errors that name the file, the key and the fix."""

import difflib
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

M = TypeVar("M", bound=BaseModel)


class FileError(Exception):
    """One line that says what is wrong with a user's file."""


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


def read_text(path: Path) -> str:
    """UTF-8 text, with a byte-order mark dropped and Windows line ends made plain."""
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise FileError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise FileError(f"{path}: {error.strerror}") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise FileError(f"{path}: not valid TOML: {error}") from None


def validate(model: type[M], data: dict[str, Any], source: Path | str) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one; the misspelling is the cause.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]).lstrip(".")
    if problem["type"] == "extra_forbidden":
        schema = model.model_json_schema()
        known = {name for part in (schema, *schema.get("$defs", {}).values()) for name in part.get("properties", ())}
        typed = str(problem["loc"][-1])
        fix = "it belongs elsewhere in the file" if typed in known else suggestion(typed, sorted(known))
        raise FileError(f"{source}: unknown key `{key}`; {fix}")
    if problem["type"] == "missing":
        raise FileError(f"{source}: `{key}` is missing")
    reason = problem["msg"].removeprefix("Value error, ")
    raise FileError(f"{source}: `{key}`: {reason}" if key else f"{source}: {reason}")


def nearest(typed: str, known: Iterable[str]) -> str | None:
    """The known name that was probably meant, whatever the case."""
    by_lower = {name.lower(): name for name in known}
    found = difflib.get_close_matches(typed[:60].lower(), by_lower, n=1)
    return by_lower[found[0]] if found else None


def suggestion(typed: str, known: list[str]) -> str:
    meant = nearest(typed, known)
    return f"did you mean `{meant}`?" if meant else f"choose from {', '.join(known)}"
