"""Arms for the tests of hosts, and what is asked of every host."""

import contextlib
import json
import shlex
import socket
import sys
from pathlib import Path

from harness.models.scripted import Scripted
from harness.models.walkthrough import Evidence, Step
from tests.support import KEY, SOLVE

HERE = Path(__file__).parent
PROXY = shlex.join([sys.executable, "-IS", str(HERE / "little_proxy.py")])


def _toml(value):
    if isinstance(value, dict):
        return f"{{{', '.join(f'{json.dumps(key)} = {_toml(each)}' for key, each in value.items())}}}"
    return json.dumps(value)


def write_arm(folder, name="mine", **keys):
    (path := folder / f"{name}.toml").write_text("".join(f"{key} = {_toml(value)}\n" for key, value in keys.items()))
    return path


def little_agent(variables="", *options):
    source = shlex.quote((HERE / "little_agent.py").read_text())
    return f'MODEL=$MODEL {variables} python -ISc {source} "$PROMPT" {" ".join(options)}'


def script(*commands):
    """None ends a stage."""
    return Scripted([Step(command=command, text="Done.") for command in (*commands, None)])


def needing(ticket, rows=1500):
    """A solve whose second step needs one line of what the first printed."""
    need = Evidence(text=f"ticket_{ticket}", step=0, line=ticket)
    listing = Step(command=f"seq -f 'row ticket_%g is open' {rows}")
    return Scripted([listing, Step(command=f"{SOLVE} # ticket_{ticket}", evidence=[need]), Step(text="Done.")])


def purposes(result):
    return [call.purpose for call in result.calls]


@contextlib.contextmanager
def walls():
    """A command that looks for the key and for a network, and what it prints if it finds neither."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # The brackets keep the command from finding itself.
        search = f"grep -rlas '{KEY[:8]}[{KEY[8]}]{KEY[9:]}' /proc/[0-9]*/environ /proc/[0-9]*/cmdline /tmp /workspace"
        reach = f"(: </dev/tcp/127.0.0.1/{listener.getsockname()[1]}) 2>/dev/null || echo unreachable"
        yield f"{search}; awk -F: 'NR > 2 {{print $1}}' /proc/net/dev; {reach}", ["lo", "unreachable"]


def with_server(**files):
    """The keys of an arm whose server `my-docs` answers with `it's $found`."""
    server = {"command": "python", "args": ["~/server.py", "it's"], "env": {"WORD": "$found"}}
    return {"mcp": {"my-docs": server}, "files": {"~/server.py": str(HERE / "little_mcp.py"), **files}}
