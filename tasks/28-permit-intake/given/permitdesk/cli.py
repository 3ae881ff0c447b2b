import argparse
import logging
import os

from . import pipeline, reports
from .store import Store


def build_parser():
    parser = argparse.ArgumentParser(prog="permitdesk")
    commands = parser.add_subparsers(dest="command", required=True)

    intake = commands.add_parser("intake", help="read the inbox into the database")
    intake.add_argument("--inbox", default="inputs/inbox")
    intake.add_argument("--db", default="var/permits.db")

    register = commands.add_parser("register", help="write the register")
    register.add_argument("--db", default="var/permits.db")
    register.add_argument("--out", default="output/register.csv")
    return parser


def main(argv=None):
    args = build_parser().parse_args(argv)
    logging.basicConfig(level=os.environ.get("PERMITDESK_LOG", "WARNING"), format="%(levelname)s %(name)s: %(message)s")
    store = Store(args.db)
    try:
        if args.command == "intake":
            print("%d new applications" % pipeline.intake(args.inbox, store))
        elif args.command == "register":
            reports.write_register(store, args.out)
    finally:
        store.close()
    return 0
