import unittest
from datetime import date, datetime

from permitdesk import workdays


class Filing(unittest.TestCase):
    def test_through_the_day(self):
        for hour in range(7, 20):
            for minute in (0, 59):
                with self.subTest(hour=hour, minute=minute):
                    filed = workdays.filing_date(datetime(2024, 12, 10, hour, minute))
                    self.assertEqual(filed, date(2024, 12, 10 if hour < 16 else 11))

    def test_weekend(self):
        self.assertEqual(workdays.filing_date(datetime(2024, 12, 7, 9)), date(2024, 12, 9))

    def test_thanksgiving(self):
        for day in (27, 28, 29, 30):
            with self.subTest(day=day):
                self.assertEqual(workdays.filing_date(datetime(2024, 11, day, 18)), date(2024, 12, 2))

    def test_december(self):
        for day in range(16, 32):
            with self.subTest(day=day):
                self.assertEqual(workdays.is_workday(date(2024, 12, day)), day not in (21, 22, 24, 25, 28, 29))
