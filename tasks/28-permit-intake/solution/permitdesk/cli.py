import argparse
import contextlib
from datetime import date
from pathlib import Path

from . import county_return, pipeline, reports
from .store import Store


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="permitdesk")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary)
        added.add_argument("--db", type=Path, default="var/permits.db")
        return added

    command("intake", "read the inbox into the database").add_argument("--inbox", type=Path, default="inputs/inbox")
    command("register", "write the register").add_argument("--out", type=Path, default="output/register.csv")
    command("screen", "check applications for completeness")
    command("status", "say where each application stands").add_argument(
        "--as-of", type=date.fromisoformat, required=True
    )
    command("county-return", "write the assessor's monthly return").add_argument("--month", required=True)
    return parser


def main() -> int:
    args = build_parser().parse_args()
    with contextlib.closing(Store(args.db)) as store:
        if args.command == "intake":
            reports.write_table(reports.OUTPUT / "rejects.csv", "file,ref,reason", pipeline.intake(args.inbox, store))
            return 0
        applications = [application.public() for application in store.applications()]
    if args.command == "register":
        reports.write_register(applications, args.out)
    elif args.command == "screen":
        reports.write_screening(applications)
    elif args.command == "status":
        reports.write_status(applications, args.as_of)
    else:
        county_return.write(applications, args.month)
    return 0
