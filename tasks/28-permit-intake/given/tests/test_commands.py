import csv
import os
import subprocess
import sys
import tempfile
import unittest

INBOX = os.path.join(os.path.dirname(__file__), "data", "inbox")


class Commands(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.db = os.path.join(scratch.name, "permits.db")
        self.out = os.path.join(scratch.name, "register.csv")

    def permitdesk(self, *words):
        command = [sys.executable, "-m", "permitdesk", *words, "--db", self.db]
        subprocess.run(command, check=True, env=dict(os.environ, PERMITDESK_LOG="DEBUG"))

    def register(self):
        self.permitdesk("intake", "--inbox", INBOX)
        self.permitdesk("register", "--out", self.out)
        with open(self.out, encoding="utf-8", newline="") as handle:
            return {row["ref"]: row for row in csv.DictReader(handle)}

    def test_details(self):
        row = self.register()["C-0901"]
        wanted = {"channel": "counter", "filed": "2024-10-08", "type": "plumbing", "parcel": "214-07-018"}
        wanted.update(valuation="3100.00", permit_fee="57.50", review_fee="0.00")
        self.assertEqual({name: row[name] for name in wanted}, wanted)

    def test_second_run_changes_nothing(self):
        self.assertEqual(self.register(), self.register())
