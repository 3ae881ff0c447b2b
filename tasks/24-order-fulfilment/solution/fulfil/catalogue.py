"""Products and places."""

import csv
import re
from collections import defaultdict
from decimal import Decimal
from pathlib import Path


def table(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def tidy(code: str) -> str:
    return code.strip().upper()


class Catalogue:
    def __init__(self, folder: Path) -> None:
        rows = table(folder / "products.csv")
        self._rows = {row[key]: row for row in rows for key in ("sku", "barcode")}
        self.kind = {row["sku"]: row["class"] for row in rows}
        self.grams = {
            row["sku"]: int(Decimal(row["unit_weight"].rstrip(" kg")) * (1000 if "kg" in row["unit_weight"] else 1))
            for row in rows
        }
        self._bundles: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for row in table(folder / "bundles.csv"):
            self._bundles[row["bundle"]].append((self.sku(row["part"]), int(row["quantity"])))
        self._zones = sorted(table(folder / "zones.csv"), key=lambda row: not row["districts"])
        self._transit = table(folder / "transit.csv")

    def sku(self, code: str) -> str:
        """The current code for any code or barcode."""
        row = self._rows[tidy(code)]
        return self.sku(row["replaced_by"]) if row["replaced_by"] else row["sku"]

    def parts(self, code: str, in_cases: bool = False) -> list[tuple[str, int]]:
        """What one of an item comes to, or nothing if it is unknown."""
        if row := self._rows.get(tidy(code)):
            return [(self.sku(code), int(row["case_size"]) if in_cases else 1)]
        return self._bundles[tidy(code)]

    def zone(self, postcode: str) -> str:
        if outward := re.match(r"([A-Z]+)(\d+)", tidy(postcode).replace(" ", "")[:-3]):
            for row in self._zones:
                low, high = map(int, (row["districts"] or "0-99").split("-"))
                if row["area"] == outward[1] and low <= int(outward[2]) <= high:
                    return row["zone"]
        return ""

    def days(self, zone: str) -> dict[str, int]:
        return {row["warehouse"]: int(row[zone]) for row in self._transit if row[zone] != "-"}
