import subprocess
import sys
import tempfile
import unittest


class KittyTest(unittest.TestCase):
    def setUp(self):
        self.home = self.enterContext(tempfile.TemporaryDirectory())

    def kitty(self, *words):
        command = [sys.executable, "-m", "kitty", "--home", self.home, *words]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def test_add_and_list(self):
        self.assertEqual(self.kitty("add", "2024-01-05", "-12.50", "Food", "Market"), "added #1\n")
        self.assertEqual(self.kitty("list"), "1\t2024-01-05\t-12.50\tfood\tMarket\t\n")

    def test_delete(self):
        self.kitty("add", "2024-01-05", "-12.50", "food", "Market")
        self.assertEqual(self.kitty("delete", "1"), "deleted #1\n")
        self.assertEqual(self.kitty("balance"), "0.00\n")

    def test_report(self):
        self.kitty("budget", "food", "100", "--from", "2024-01")
        self.kitty("add", "2024-01-05", "-12.50", "food:coffee", "Kiosk")
        self.assertEqual(self.kitty("report", "2024-01"), "food\t100.00\t12.50\t87.50\ntotal\t100.00\t12.50\t87.50\n")

    def test_small_change(self):
        # fails, no idea why
        self.kitty("add", "2024-01-05", "-0.29", "fees", "Bank")
        self.assertEqual(self.kitty("balance"), "-0.29\n")
