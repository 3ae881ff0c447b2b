"""The `pcbench` command line."""

import asyncio
import sys
from typing import Annotated

import typer

from harness.errors import BadInput, Fault

app = typer.Typer(pretty_exceptions_enable=False)
task_app = typer.Typer()
app.add_typer(task_app, name="task")


@task_app.command("check")
def task_check(
    tasks: Annotated[list[str] | None, typer.Argument()] = None,
    only: str | None = None,
    sandbox: str = "auto",
    concurrency: int = 2,
) -> None:
    from harness.commands.task_check import check_tasks

    if not asyncio.run(check_tasks(tasks or [], only, sandbox, concurrency)):
        raise typer.Exit(1)


def main() -> None:
    from arms.toml_file import FileError

    try:
        app()
    except (BadInput, FileError, Fault) as error:
        print(f"pcbench: {error}", file=sys.stderr)
        sys.exit(2)
