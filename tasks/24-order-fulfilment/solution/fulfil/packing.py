"""Parcels and their prices."""

import math
import re
from collections import Counter
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

from fulfil.catalogue import Catalogue, table
from fulfil.orders import Order

BOX_GRAMS, MOST_GRAMS = 350, 25000


def gross(parcel: Counter[str], catalogue: Catalogue) -> int:
    return BOX_GRAMS + sum(catalogue.grams[sku] * quantity for sku, quantity in parcel.items())


def pack(contents: Counter[str], catalogue: Catalogue) -> list[Counter[str]]:
    """First fit, which never leaves two parcels that could be one."""
    parcels: list[Counter[str]] = []
    for sku in sorted(contents.elements(), key=lambda sku: -catalogue.grams[sku]):
        for parcel in parcels:
            kinds = {catalogue.kind[other] for other in (sku, *parcel)}
            if gross(parcel, catalogue) + catalogue.grams[sku] <= MOST_GRAMS and not kinds >= {"feed", "chemical"}:
                parcel[sku] += 1
                break
        else:
            parcels.append(Counter([sku]))
    return parcels


class Tariffs:
    def __init__(self, folder: Path) -> None:
        self.bands = table(folder / "swiftpost.csv")
        letter = (folder / "haulwell.txt").read_text("utf-8")

        def stated(pattern: str) -> Decimal:
            return Decimal(re.findall(pattern, letter)[0])

        self.base = {zone: prices for zone, *prices in re.findall(r"(?m)^ +(\w+) +([\d.]+) +([\d.]+)$", letter)}
        self.included = stated(r"first (\d+) kg")
        self.per_kg = [stated(r"(\d+)p by Economy") / 100, stated(r"(\d+)p by Next day") / 100]
        self.fuel, self.handling = stated(r"([\d.]+)%") / 100, stated(r"fee of £([\d.]+\d)")

    def cheapest(self, order: Order, grams: int, chemical: bool) -> tuple[Decimal, str]:
        zone, offers = order.zone.title(), []
        further = max(0, math.ceil(Decimal(grams) / 1000 - self.included))
        for service, base, rate in zip(("HAUL-EC", "HAUL-ND"), self.base[zone], self.per_kg, strict=True):
            price = ((Decimal(base) + further * rate) * (1 + self.fuel)).quantize(Decimal("0.01"), ROUND_HALF_UP)
            offers.append((price + chemical * self.handling, service))
        for band in self.bands:
            if band[zone] and not chemical and grams <= 1000 * int(band["Weight"].split()[2]):
                offers.append((Decimal(band[zone].lstrip("£")), band["Service"]))
        return min(offer for offer in offers if order.channel != "express" or offer[1] in ("SWIFT24", "HAUL-ND"))
