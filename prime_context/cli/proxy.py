"""`prime-context proxy` and `prime-context run`. The server is imported only when one of them runs."""

from enum import StrEnum
from typing import Annotated

import typer

PORT = 8741


class ProviderName(StrEnum):
    OPENAI = "openai"
    ANTHROPIC = "anthropic"


Recall = Annotated[
    bool,
    typer.Option("--recall", help="Let the model search your other conversations. The client cannot ask you first."),
]


def proxy(
    upstream: Annotated[str, typer.Option(metavar="URL", help="The base URL that the client would otherwise use.")],
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="On loopback; 0 takes a free one.")] = PORT,
    recall: Recall = False,
) -> None:
    """Put the engine in front of a model API, and print the base URL to give the client."""
    import asyncio

    from prime_context.proxy.launch import serve

    asyncio.run(serve(upstream, port, recall))


def run(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="The agent and its arguments.")],
    upstream: Annotated[
        str | None, typer.Option(metavar="URL", help="By default, the base URL already set, or else the provider's.")
    ] = None,
    provider: Annotated[
        list[ProviderName] | None, typer.Option(help="Whose requests and key go to --upstream. Repeat it for both.")
    ] = None,
    recall: Recall = False,
) -> None:
    """Run an agent, such as claude or codex, behind a proxy of its own."""
    import asyncio

    from prime_context.proxy.launch import run_behind

    raise typer.Exit(asyncio.run(run_behind(command, upstream, provider or [], recall)))
