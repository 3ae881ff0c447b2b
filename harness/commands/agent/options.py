"""The options of `pcbench agent`, as typed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from harness.commands.options import (
    MODEL,
    ApiOption,
    BaseUrlOption,
    EffortOption,
    PriceOption,
    SandboxOption,
    WindowOption,
)

HISTORY = "Transcripts"


@dataclass(frozen=True)
class AgentOptions:
    """Work with the built-in agent on a folder. Its tools run in a container."""

    prompt: Annotated[
        list[str] | None,
        Option("-p", "--prompt", help="A message or slash command. May be repeated. Without it, lines are read."),
    ] = None
    workspace: Annotated[
        Path | None, Option(metavar="DIR", help="The one folder that the agent can change; by default this one.")
    ] = None
    tool: Annotated[Literal["bash", "ipython"] | None, Option(help="What it works with; by default bash.")] = None
    extras: Annotated[str | None, Option("--with", metavar="context,commitments", help="Extensions to load.")] = None
    policy: Annotated[Path | None, Option(metavar="FILE", help="Allows, asks about, denies and redacts.")] = None
    sandbox: SandboxOption = "auto"
    image: Annotated[str | None, Option(metavar="NAME", help="Your own Docker image.")] = None
    model: Annotated[
        str | None, Option(metavar="PROVIDER/MODEL", help="Such as openai/gpt-5.6-sol.", rich_help_panel=MODEL)
    ] = None
    base_url: BaseUrlOption = None
    api: ApiOption = None
    effort: EffortOption = "medium"
    window: WindowOption = None
    price: PriceOption = None
    budget_usd: Annotated[
        float | None, Option(help="The cap on this command; 5 by default.", rich_help_panel=MODEL)
    ] = None
    budget_tokens: Annotated[
        int | None, Option(min=1, help="Another; 3,000,000 if the price is unknown.", rich_help_panel=MODEL)
    ] = None
    resume: Annotated[Path | None, Option(metavar="FILE", help="Go on with it.", rich_help_panel=HISTORY)] = None
    fork: Annotated[
        str | None, Option(metavar="FILE[:ENTRY]", help="Go on with a copy of it.", rich_help_panel=HISTORY)
    ] = None
    listing: Annotated[
        bool, Option("--list", help="Show transcripts or, with --resume, its entries.", rich_help_panel=HISTORY)
    ] = False
    search: Annotated[
        str, Option(metavar="TEXT", help="List only the transcripts that hold it.", rich_help_panel=HISTORY)
    ] = ""
    sessions: Annotated[
        Path | None, Option(metavar="DIR", help="Where they are kept and listed.", rich_help_panel=HISTORY)
    ] = None
