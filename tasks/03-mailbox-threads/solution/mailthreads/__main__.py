import argparse
import csv
import json
import sys
from pathlib import Path

from mailthreads.headers import letters, stamp
from mailthreads.office import Staff, save_files, unanswered
from mailthreads.stores import read_copies
from mailthreads.threads import conversations

parser = argparse.ArgumentParser(prog="mailthreads")
subparsers = parser.add_subparsers(dest="command", required=True)
commands = {name: subparsers.add_parser(name) for name in ("list", "waiting", "files")}
for command in commands.values():
    command.add_argument("mail", type=Path)
commands["waiting"].add_argument("--staff", type=Path, required=True)
commands["files"].add_argument("folder", type=Path)
options = parser.parse_args()

threads = conversations(letters(read_copies(options.mail)))
if options.command == "list":
    for thread in threads:
        messages = [
            {"id": m.id, "parent": m.parent, "date": stamp(m.date), "sender": m.sender, "subject": m.subject}
            for m in thread
        ]
        print(json.dumps({"id": thread[0].id, "subject": thread[0].subject, "messages": messages}))
elif options.command == "waiting":
    staff = Staff(options.staff)
    rows = [
        (thread[0].id, waiting[0].sender, stamp(waiting[0].date), len(waiting))
        for thread in threads
        if (waiting := unanswered(thread, staff))
    ]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["thread", "customer", "since", "unanswered"])
    writer.writerows(sorted(rows, key=lambda row: (row[2], row[0])))
else:
    for line, thread in enumerate(threads, 1):
        save_files(thread, options.folder / str(line))
