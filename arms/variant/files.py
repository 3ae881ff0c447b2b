"""The `[files]` table. Its files are read once, with the arm, so every attempt and every worker gets the same."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from prime_context.user_files import FileError, read_text, read_toml, suggestion

HOME = "~/"
MOST_BYTES = 64 * 2**20
TEXT_SUFFIXES = (".md", ".json", ".toml", ".sh")
JSON_SETTINGS = ("settings.json", "settings.local.json", "hooks.json", "mcp.json", ".mcp.json", "models.json")
LEFT_OUT = (".git", "__pycache__", ".DS_Store")


@dataclass(frozen=True)
class ArmFile:
    data: bytes = field(repr=False)
    executable: bool = False

    @property
    def digest(self) -> str:
        return hashlib.sha256(bytes([self.executable]) + self.data).hexdigest()[:16]


Files = Mapping[str, ArmFile | None]
"""By place in the workspace, or under `~/`. None removes what is there."""


def read_files(table: Mapping[str, Any], inherited: Files, arm: Path) -> Files:
    """The inherited files, with those of one arm's table over them."""
    files, room = dict(inherited), MOST_BYTES
    own = [(_place(key, arm), source) for key, source in _entries(table)]
    # A folder comes before what is inside it, so that the more exact entry wins.
    for place, source in sorted(own, key=lambda entry: entry[0]):
        if source is False:
            files = {other: file for other, file in files.items() if not PurePosixPath(other).is_relative_to(place)}
            files[place] = None
            continue
        if not source or not isinstance(source, str) or "\0" in source:
            raise FileError(f"{arm}: `files.{place}` must be the path of a file or folder, or false to remove it")
        for inner, path in _walk(place, _source(source, arm)):
            if (room := room - path.stat().st_size) < 0:
                raise FileError(f"{arm}: with {path}, [files] holds more than {MOST_BYTES // 2**20} MiB")
            files[inner] = _read(path, PurePosixPath(inner))
    for place in files:
        if outer := next((parent for parent in PurePosixPath(place).parents if files.get(str(parent))), None):
            raise FileError(f"{arm}: [files] makes {outer} a file, so it cannot hold {place}")
    return dict(sorted(files.items()))


def _entries(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    """TOML reads an unquoted `CLAUDE.md` as the key `md` of a table `CLAUDE`."""
    for key, value in table.items():
        if isinstance(value, dict) and value:
            yield from _entries(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _place(key: str, arm: Path) -> str:
    path = PurePosixPath(key.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or str(path) in (".", "~") or "\0" in key:
        raise FileError(f"{arm}: [files] cannot place {key!r}; give a path inside the workspace, or under {HOME}")
    return str(path)


def _source(typed: str, arm: Path) -> Path:
    path = arm.parent / os.path.expanduser(typed.replace("\\", "/"))
    if not os.path.exists(path):
        near = sorted(entry.name for entry in path.parent.glob("*"))[:50]
        raise FileError(f"{arm}: there is no {path}" + (f"; {suggestion(path.name, near)}" if near else ""))
    return path


def _walk(place: str, path: Path, above: tuple[Path, ...] = ()) -> Iterator[tuple[str, Path]]:
    """Links are followed, since what they lead to is not in the container."""
    if os.path.isfile(path):
        yield place, path
        return
    if not os.path.isdir(path) or path.resolve() in above or not os.access(path, os.R_OK | os.X_OK):
        raise FileError(f"{path} is neither a file nor a folder that can be copied")
    entries = [entry for entry in sorted(path.iterdir()) if entry.name not in LEFT_OUT]
    if not entries and not above:
        raise FileError(f"the folder {path} is empty, so it would change nothing")
    for entry in entries:
        yield from _walk(f"{place}/{entry.name}", entry, (*above, path.resolve()))


def _read(path: Path, place: PurePosixPath) -> ArmFile:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise FileError(f"{path}: {error.strerror}") from None
    is_script = data.removeprefix(b"\xef\xbb\xbf").startswith(b"#!")
    # Windows line ends break a script, and a byte-order mark hides a skill's header.
    if is_script or place.suffix in TEXT_SUFFIXES:
        data = read_text(path).encode()
    # An agent may pass over settings that it cannot read, and say nothing.
    if place.parts[-2:] == (".codex", "config.toml"):
        read_toml(path)
    elif place.name in JSON_SETTINGS and ".vscode" not in place.parts:
        _check_json(data, path)
    return ArmFile(data, is_script or bool(path.stat().st_mode & 0o100))


def _check_json(data: bytes, path: Path) -> None:
    try:
        settings = json.loads(data)
    except ValueError as error:
        raise FileError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(settings, dict):
        raise FileError(f"{path}: it must hold one JSON object")
