"""The options of `pcbench task mine`, as typed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.commands.options import MODEL, ApiOption, BaseUrlOption, PriceOption, SandboxOption

PYTHON, OTHER = "Python with pytest", "Any other language"
Words = list[str] | None


@dataclass(frozen=True)
class MineOptions:
    """Turn a git repository's commits into tasks. A Python project with pytest needs only --out."""

    repository: Annotated[Path, Argument(metavar="REPO", help="A git repository. It is only read.")]
    out: Annotated[Path, Option(metavar="DIR", help="A new folder, or one that was mined into.")]
    commits: Annotated[int, Option(min=1, max=10**9, metavar="N", help="How many of the last commits to search.")] = 150
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Stop once DIR holds this many tasks.")] = None
    hide_tests: Annotated[bool, Option("--hide-tests", help="Give the agent a statement, and no new test.")] = False
    test_files: Annotated[Words, Option(metavar="PATTERN", help="More files that are tests. May be repeated.")] = None
    test_seconds: Annotated[int, Option(min=1, help="The longest that the test suite may take.")] = 600
    memory_mb: Annotated[int, Option(min=64, max=2**20, help="For each task's containers.")] = 2048
    disk_mb: Annotated[int, Option(min=16, max=2**20, help="For each of /workspace and /tmp.")] = 1024
    packages: Annotated[Words, Option(metavar="NAMES", help="From conda-forge, such as nodejs=22,make.")] = None
    sandbox: SandboxOption = "auto"
    concurrency: Annotated[int | None, Option(min=1, help="Commits at a time; one a core, up to 8.")] = None
    python: Annotated[str, Option(metavar="VERSION", help="Such as 3.11.", rich_help_panel=PYTHON)] = ""
    requirements: Annotated[
        Words, Option("--with", metavar="REQUIREMENT", help="One that it does not declare.", rich_help_panel=PYTHON)
    ] = None
    test: Annotated[str, Option(metavar="COMMAND", help="Writes JUnit XML to $JUNIT_XML.", rich_help_panel=OTHER)] = ""
    junit: Annotated[
        str, Option(metavar="PATTERN", help="Where --test writes its reports instead.", rich_help_panel=OTHER)
    ] = ""
    setup: Annotated[
        str, Option(metavar="COMMAND", help="Installs dependencies, with a network.", rich_help_panel=OTHER)
    ] = ""
    image: Annotated[str, Option(metavar="NAME", help="A local Docker image.", rich_help_panel=OTHER)] = ""
    statement_model: Annotated[
        str, Option(metavar="PROVIDER/MODEL", help="Writes each statement from the diff.", rich_help_panel=MODEL)
    ] = ""
    base_url: BaseUrlOption = None
    api: ApiOption = None
    price: PriceOption = None
    budget_usd: Annotated[float | None, Option(help="For all statements; 5 by default.", rich_help_panel=MODEL)] = None
