"""An arm's skills. Each attempt gets a copy, so that none learns from another or writes to the user's folder."""

from collections.abc import Mapping
from pathlib import Path

from prime_context import Config
from prime_context.skills.library import Library
from prime_context.user_files import FileError, read_text


def read_library(folder: Path) -> dict[str, str]:
    """The text of each skill by name. All must be valid: a benchmark of one that is not loaded would mislead."""
    library = Library(str(folder.resolve()), folder.resolve())
    if not folder.is_dir():
        raise FileError(f"`libraryPath`: there is no folder {folder}")
    if problems := library.load()[1]:
        raise FileError(problems[0])
    return {path.parent.name: read_text(path) for path in library.files()}


def with_library(config: Config, skills: Mapping[str, str], attempt_folder: Path) -> Config:
    """The settings for one attempt. Without skills it has no library, and so learns nothing."""
    if not skills:
        return config.model_copy(update={"library_path": Config().library_path})
    library = attempt_folder.absolute() / "library"
    for name, text in skills.items():
        (library / "skills" / name).mkdir(parents=True, exist_ok=True)
        (library / "skills" / name / "SKILL.md").write_text(text, "utf-8")
    return config.model_copy(update={"library_path": str(library)})
