"""Reads a TOML file that a user wrote into a pydantic model, with errors that name the file, the key and the fix."""

import difflib
import tomllib
from collections.abc import Iterable, Sequence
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
        schema, typed = model.model_json_schema(), str(problem["loc"][-1])
        anywhere = {name for part in (schema, *schema.get("$defs", {}).values()) for name in part.get("properties", ())}
        own = sorted(_keys_at(schema, problem["loc"][:-1], schema.get("$defs", {})))
        misplaced = typed in anywhere and not nearest(typed, own)
        fix = "it belongs elsewhere in the file" if misplaced else suggestion(typed, own)
        raise FileError(f"{source}: unknown key `{key}`; {fix}")
    if problem["type"] == "missing":
        raise FileError(f"{source}: `{key}` is missing")
    if problem["type"] == "string_pattern_mismatch" and not problem["input"]:
        raise FileError(f"{source}: `{key}` is empty")
    reason = problem["msg"].removeprefix("Value error, ")
    raise FileError(f"{source}: `{key}`: {reason}" if key else f"{source}: {reason}")


def _keys_at(schema: Any, path: Sequence[str | int], definitions: dict[str, Any]) -> set[str]:
    """The keys of the table that a path leads to in a JSON schema."""
    if not isinstance(schema, dict):
        return set()
    if "$ref" in schema:
        return _keys_at(definitions[schema["$ref"].rpartition("/")[2]], path, definitions)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return set().union(*(_keys_at(choice, path, definitions) for choice in choices))
    keys = schema.get("properties", {})
    if not path:
        return set(keys)
    inner = schema.get("items") if isinstance(path[0], int) else keys.get(path[0], schema.get("additionalProperties"))
    return _keys_at(inner, path[1:], definitions)


def nearest(typed: str, known: Iterable[str]) -> str | None:
    """The known name that was probably meant, whatever the case."""
    by_lower = {name.lower(): name for name in known}
    found = difflib.get_close_matches(typed[:60].lower(), by_lower, n=1)
    return by_lower[found[0]] if found else None


def suggestion(typed: str, known: list[str]) -> str:
    meant = nearest(typed, known)
    return f"did you mean `{meant}`?" if meant else f"choose from {', '.join(known)}"
