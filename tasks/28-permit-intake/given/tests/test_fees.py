import unittest
from datetime import date
from decimal import Decimal

from permitdesk import fees

AUTUMN = date(2024, 10, 1)

# Worked examples from the July 2024 fee ordinance: type, valuation, permit fee, review fee.
ORDINANCE = """
building 500 45.00 29.25
building 2000 45.00 29.25
building 2000.01 59.00 38.35
building 9400 157.00 102.05
building 25000 367.00 238.55
building 25001 377.10 245.12
building 27500 397.30 258.25
building 100000 1124.50 730.93
building 340250 2486.15 1616.00
electrical 800 40.00 0.00
electrical 6200 83.50 0.00
plumbing 1000 38.00 0.00
plumbing 3100 57.50 0.00
solar 4000 120.00 78.00
solar 21900 257.70 167.51
demolition 14500 102.00 0.00
"""


class Fees(unittest.TestCase):
    def test_ordinance_examples(self):
        for line in ORDINANCE.strip().splitlines():
            kind, valuation, permit_fee, review_fee = line.split()
            with self.subTest(line=line):
                got = fees.assess(kind, Decimal(valuation), AUTUMN)
                self.assertEqual(tuple(got), (Decimal(permit_fee), Decimal(review_fee)))
