import unittest
from decimal import Decimal

from permitdesk import normalize


class Parcels(unittest.TestCase):
    def test_separators_and_zeros(self):
        for book, map_, lot in [(214, 37, 118), (214, 7, 18), (98, 12, 4), (301, 40, 9)]:
            for separator in "-. ":
                typed = separator.join(str(part) for part in (book, map_, lot))
                with self.subTest(typed=typed):
                    self.assertEqual(normalize.parcel(typed), "%03d-%02d-%03d" % (book, map_, lot))

    def test_run_together(self):
        self.assertEqual(normalize.parcel(" 09812004 "), "098-12-004")

    def test_not_parcels(self):
        for typed in ["", "unknown", "214-37", "2143711", "214-371-18", "214-37-118-2"]:
            with self.subTest(typed=typed), self.assertRaises(ValueError):
                normalize.parcel(typed)


class Money(unittest.TestCase):
    def test_forms(self):
        cases = {"1200": "1200", "$1,200.50": "1200.50", " $ 980 ": "980", "12k": "12000", "12.5K": "12500", 4300.1: "4300.10"}
        for typed, amount in cases.items():
            with self.subTest(typed=typed):
                self.assertEqual(normalize.money(typed), Decimal(amount))

    def test_not_valuations(self):
        for typed in ["", "TBD", "0", "-500", "nan"]:
            with self.subTest(typed=typed), self.assertRaises(ValueError):
                normalize.money(typed)


class Phones(unittest.TestCase):
    def test_forms(self):
        for number in ["(480) 555-0142", "480.555.0142", "+1 480 555 0142", "1-480-555-0142"]:
            for extension in ["", " x12", " ext. 3"]:
                with self.subTest(typed=number + extension):
                    self.assertEqual(normalize.phone(number + extension), "480-555-0142")

    def test_none(self):
        self.assertEqual(normalize.phone(None), "")


class Types(unittest.TestCase):
    def test_aliases(self):
        cases = {"BLDG": "building", " Water  Heater": "plumbing", "Solar PV": "solar", "demo": "demolition"}
        for typed, name in cases.items():
            with self.subTest(typed=typed):
                self.assertEqual(normalize.permit_type(typed), name)

    def test_not_types(self):
        for typed in ["", "fence", "demonstration kitchen", "pvc awning"]:
            with self.subTest(typed=typed), self.assertRaises(ValueError):
                normalize.permit_type(typed)
