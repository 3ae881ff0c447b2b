"""python -m hookd serve | import | replay"""

import argparse
import json
import sys
import tomllib
from pathlib import Path

from hookd import spool
from hookd.replay import Ledger, replay
from hookd.server import Server
from hookd.store import Store


def main() -> int:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--config", type=Path, required=True)
    shared.add_argument("--data", type=Path, required=True)
    parser = argparse.ArgumentParser(prog="hookd")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("serve", parents=[shared]).add_argument("--port", type=int, required=True)
    commands.add_parser("import", parents=[shared]).add_argument("spool", type=Path)
    commands.add_parser("replay", parents=[shared]).add_argument("--sink", required=True)
    arguments = parser.parse_args()
    config, store = tomllib.loads(arguments.config.read_text()), Store(arguments.data)

    if arguments.command == "serve":
        Server(arguments.port, config, store).serve_forever()
    elif arguments.command == "import":
        print(json.dumps(spool.load(arguments.spool, config, store)))
    else:
        totals = replay(store, Ledger(arguments.sink, config["ledger"]["client_key"]))
        print(json.dumps(totals))
        return 3 if totals["pending"] else 0
    return 0


if __name__ == "__main__":
    sys.exit(main())
