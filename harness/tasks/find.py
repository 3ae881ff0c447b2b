"""Finds the tasks that a user names, and loads each as its kind."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from harness.errors import BadInput
from harness.tasks.contents import CORPUS
from harness.tasks.kit.task import KitTask
from harness.tasks.protocol import Task
from prime_context.user_files import suggestion


def load_task(folder: Path) -> Task:
    return KitTask.load(folder)


def is_built_in(task: Task) -> bool:
    return task.folder.parent == CORPUS.resolve()


def corpus() -> list[Path]:
    return sorted(path.parent for path in CORPUS.glob("*/task.toml"))


def find_task(reference: str) -> Path:
    """A built-in task by number, slug or full name, or any task by its path."""
    known = corpus()
    for folder in known:
        number, _, slug = folder.name.partition("-")
        if reference in (folder.name, slug) or (
            re.fullmatch(r"[0-9]{1,3}", reference) and int(reference) == int(number)
        ):
            return folder
    path = Path(os.path.expanduser(reference))
    if path.name == "task.toml":
        path = path.parent
    if (path / "task.toml").is_file():
        return path
    if path.is_dir():
        raise BadInput(f"{path} has no task.toml; `pcbench task new DIR` writes a task")
    fix = suggestion(reference, [folder.name.partition("-")[2] for folder in known])
    raise BadInput(f"unknown task `{reference}`; {fix if fix.endswith('?') else 'see `pcbench task list`'}")


def select_tasks(references: Iterable[str], first: int | None = None) -> list[Task]:
    """The first `first` built-in tasks and those named; all the built-in ones if neither is given."""
    known, named = corpus(), [find_task(reference).resolve() for reference in references]
    if first is not None and not 1 <= first <= len(known):
        raise BadInput(f"--tasks must be from 1 to {len(known)}")
    folders = dict.fromkeys([*(known[:first] if first or not named else []), *named])
    by_name: dict[str, Path] = {}
    for folder in folders:
        if by_name.setdefault(folder.name, folder) != folder:
            raise BadInput(f"two tasks are named {folder.name}: {by_name[folder.name]} and {folder}; rename one")
    return [load_task(folder) for folder in folders]
