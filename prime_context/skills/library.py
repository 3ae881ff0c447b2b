"""The folder of skills and patterns. An agent may be able to write to it, so no link in it is followed."""

import os
from pathlib import Path

from prime_context.errors import BadInput
from prime_context.skills.skill import Skill, read_skill, write_skill

MAX_SKILLS = 500
MAX_FILE_BYTES = 64 * 1024


def read_small(path: Path) -> str:
    try:
        if not path.is_file():
            raise BadInput("there is no such file")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise BadInput(f"it is over {MAX_FILE_BYTES // 1024} KiB")
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput("it is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise BadInput(error.strerror) from None


class Library:
    def __init__(self, path: str, project: Path) -> None:
        folder = Path(os.path.normpath(project / os.path.expanduser(path)))
        self.in_project = folder.is_relative_to(project) or Path(os.path.realpath(folder)).is_relative_to(project)
        self.folder = folder if folder.is_relative_to(project) else Path(os.path.realpath(folder))

    def files(self) -> list[Path]:
        return sorted(self.folder.glob("skills/*/SKILL.md"))

    def load(self) -> tuple[list[Skill], list[str]]:
        """The valid skills, and what is wrong with the others."""
        files, skills = self.files(), []
        too_many = f"{self.folder}: only the first {MAX_SKILLS} skills are loaded"
        problems = [too_many] if len(files) > MAX_SKILLS else []
        for path in files[:MAX_SKILLS]:
            try:
                skill = read_skill(read_small(_unlinked(path)))
                if skill.name != path.parent.name:
                    raise BadInput(f"`name` is {skill.name!r}, and must be its folder's")
                skills.append(skill)
            except BadInput as error:
                problems.append(f"{path} is not loaded: {error}")
        return skills, problems

    def add(self, skill: Skill, pattern: str) -> list[Path]:
        """Write both files or neither, and over nothing."""
        pattern_file = _unlinked(self.folder / "patterns" / f"{skill.name}.md")
        skill_file = _unlinked(self.folder / "skills" / skill.name / "SKILL.md")
        if pattern_file.exists() or skill_file.parent.exists():
            raise BadInput(f"the library already has `{skill.name}`")
        pattern_file.parent.mkdir(parents=True, exist_ok=True)
        # Whoever makes the folder has the name, if two conversations learn at once.
        skill_file.parent.mkdir(parents=True)
        try:
            pattern_file.write_text(pattern, "utf-8")
            skill_file.write_text(write_skill(skill), "utf-8")
        except OSError:
            pattern_file.unlink(missing_ok=True)
            skill_file.unlink(missing_ok=True)
            skill_file.parent.rmdir()
            raise
        return [skill_file, pattern_file]

    def check_writable(self) -> None:
        """Refuse before a model call is paid for."""
        for name in ("skills", "patterns"):
            folder = _unlinked(self.folder / name)
            nearest = next(path for path in (folder, *folder.parents) if path.exists())
            if not nearest.is_dir() or not os.access(nearest, os.W_OK):
                raise BadInput(f"{nearest} is not a folder that can be written to")


def _unlinked(path: Path) -> Path:
    if link := next((part for part in (path, *path.parents) if part.is_symlink()), None):
        raise BadInput(f"{link} is a link, and links in the library are not followed")
    return path
