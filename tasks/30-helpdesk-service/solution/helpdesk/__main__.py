import argparse
import json
import sys
from datetime import datetime
from pathlib import Path
from urllib.error import URLError

from helpdesk import client, mail, migrate, server


def main() -> int:
    parser = argparse.ArgumentParser(prog="helpdesk")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, arguments in {
        "migrate": ["--db", "path"],
        "serve": ["--db", "--port"],
        "import-mail": ["--db", "path"],
        "triage": ["--url", "path"],
        "overdue": ["--url", "--as-of"],
    }.items():
        command = commands.add_parser(name)
        for argument in arguments:
            if argument == "path":
                command.add_argument(argument, type=Path)
            else:
                command.add_argument(argument, required=True)
    args = parser.parse_args()
    try:
        match args.command:
            case "migrate":
                if Path(args.db).exists():
                    parser.error(f"{args.db} is already there")
                migrate.run(Path(args.db), args.path)
            case "serve":
                server.serve(args.db, int(args.port))
            case "import-mail":
                print(json.dumps(mail.run(args.db, args.path)))
            case "triage":
                return client.triage(args.url, args.path)
            case "overdue":
                client.overdue(args.url, datetime.fromisoformat(args.as_of))
    except (URLError, ConnectionError) as error:
        print(f"cannot reach the server: {error}", file=sys.stderr)
        return 3
    return 0


sys.exit(main())
