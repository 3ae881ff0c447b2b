"""`pcbench task new` and `pcbench task list`."""

import shlex
from pathlib import Path

from harness.errors import BadInput
from harness.tasks.contents import files_in
from harness.tasks.find import survey_tasks
from prime_context.errors import plain

TEMPLATES = Path(__file__).parents[1] / "templates"


def new_task(folder: Path, template: str) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} exists and is not an empty folder; choose another")
    for source in files_in(TEMPLATES / template):
        target = folder / source.relative_to(TEMPLATES / template)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(source.read_bytes())
    path = shlex.quote(str(folder))
    print(plain(f"Wrote a working task to {folder}. Next:\n  pcbench task check {path}\n  pcbench run --task {path}"))


def list_tasks(references: list[str]) -> None:
    tasks, left_out = survey_tasks(references)
    width = max(map(len, ["Task", *left_out, *(task.name for task in tasks)]))
    print(f"{'Task':{width}}  Class  Stages  Subject")
    for task in tasks:
        subject = " ".join((task.subject or task.title).split())
        print(plain(f"{task.name:{width}}  {task.task_class:5}  {len(task.stages):<6}  {subject}"))
    for name, reason in left_out.items():
        print(plain(f"{name:{width}}  cannot be run: {reason}"))
