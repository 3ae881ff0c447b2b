"""The `prime-context` command line. Each command imports what it needs when it runs, so that `--help` stays quick."""

import io
import sys

import typer

from prime_context.errors import BadInput, plain

BAD_INPUT = 2

app = typer.Typer(
    help="Keeps every tool result on your disk, sends the model less, and lets it fetch the rest.",
    no_args_is_help=True,
    add_completion=False,
    # A traceback with locals could show a key.
    pretty_exceptions_enable=False,
)


@app.callback()
def _group() -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = app(standalone_mode=False)
    except (typer.TyperException, BadInput, OSError) as error:
        status = BAD_INPUT
        # With no arguments there is no message, because the help has been shown.
        if message := error.format_message() if isinstance(error, typer.TyperException) else str(error):
            print(plain(f"prime-context: {' '.join(message.splitlines())}"), file=sys.stderr)
    sys.exit(status)
