"""`--version`, for both commands."""

from typing import Annotated

from typer import Exit, Option

VERSION = "0.1.0"


def _show(wanted: bool) -> None:
    if wanted:
        print(f"pcbench {VERSION}")
        raise Exit


VersionOption = Annotated[bool, Option("--version", callback=_show, is_eager=True, help="Show the release and exit.")]


def offer_version(version: VersionOption = False) -> None:
    """An app's callback. Typer calls `_show` for the option, so nothing is left to do here."""
