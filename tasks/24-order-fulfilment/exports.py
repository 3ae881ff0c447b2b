"""Renders the day as each system would export it."""

import json
from collections.abc import Iterator
from datetime import timedelta, timezone

from world import WAREHOUSES, ZONES, Code, Order, World

from kit import csv_text

AREAS = {
    "south": "BA BS E EC PO TR W",
    "midlands": "B LE NN",
    "north": "LS M NE S",
    "scotland": "EH G KA PA",
    "islands": "HS",
}
ISLAND_DISTRICTS = {"KA": "27-28", "PA": "20-78", "PO": "30-41", "TR": "21-25"}
BUYERS = ["O?'Neill?'s Nursery", "Root ?+ Branch", "Fernhill Garden Centre", "Plot 9?: Plants"]


def pounds(pence: int) -> str:
    return f"{pence // 100}.{pence % 100:02}"


def reference(world: World) -> dict[str, str]:
    products = []
    for product in world.products.values():
        weight = (
            f"{product.grams} g"
            if product.grams < 500
            else f"{product.grams / 1000:g}{world.rng.choice([' kg', 'kg'])}"
        )
        for code, newer in zip(product.codes, ["", *(code.text for code in product.codes)], strict=False):
            products.append((code.text, product.name, product.kind, code.barcode, code.case, weight, newer))
    parts = [
        (bundle, world.products[sku].codes[-1].text, each)
        for bundle, contents in world.bundles.items()
        for sku, each in contents.items()
    ]
    zones = [(area, "", zone) for zone, areas in AREAS.items() for area in areas.split()]
    zones += [(area, districts, "islands") for area, districts in ISLAND_DISTRICTS.items()]
    days = [[place, *(world.transit.get((place, zone), "-") for zone in ZONES)] for place in WAREHOUSES]
    return {
        "products.csv": csv_text(
            ["sku", "name", "class", "barcode", "case_size", "unit_weight", "replaced_by"], sorted(products)
        ),
        "bundles.csv": csv_text(["bundle", "part", "quantity"], parts),
        "zones.csv": csv_text(["area", "districts", "zone"], sorted(zones)),
        "transit.csv": csv_text(["warehouse", *ZONES], days),
    }


def shelves(world: World, place: str) -> Iterator[tuple[Code, int]]:
    """Every code with its share of the warehouse's sellable stock, which may be none."""
    for sku, product in world.products.items():
        left = world.stock[place, sku]
        for code in product.codes[1:]:
            share = world.rng.randint(0, left // 2)
            left -= share
            yield code, share
        yield product.codes[0], left


def avonmouth(world: World) -> str:
    rng, rows = world.rng, []
    for code, units in shelves(world, "AVN"):
        cases = rng.randint(0, units // code.case)
        for quantity, unit in ((cases, "CS"), (units - cases * code.case, "EA")):
            if quantity:
                rows.append(
                    (
                        f"{rng.choice('ABCD')}{rng.randint(1, 40):02}-{rng.randint(1, 5)}",
                        world.typed(code.text),
                        quantity,
                        unit,
                    )
                )
        if rng.random() < 0.15:
            rows.append((rng.choice(["QC-1", "QC-2", "DMG"]), code.text, rng.randint(1, 9), "EA"))
    return csv_text(["Bin", "Item", "Qty", "UoM"], sorted(rows), lineterminator="\r\n")


def doncaster(world: World) -> str:
    rng, lines, pages = world.rng, [], []
    names = {code: product.name.upper() for product in world.products.values() for code in product.codes}
    for index, (code, units) in enumerate(shelves(world, "DON")):
        reserved = 1200 if index % 37 == 5 else rng.choice([0, 0, rng.randint(1, 30)])
        on_hand = units + reserved if units else reserved - rng.randint(0, 6)
        figure = f"{abs(on_hand):,}{'-' if on_hand < 0 else ' '}"
        lines.append(f"{code.barcode}  {names[code]:<28}{figure:>9}{f'{reserved:,}' if reserved else '':>10}".rstrip())
    for start in range(0, len(lines), 50):
        head = f"STK040  DONCASTER STOCK STATUS   {world.now:%d/%m/%y}      PAGE {start // 50 + 1:>3}"
        columns = f"{'BARCODE':<15}{'DESCRIPTION':<28}{'ON HAND ':>9}{'RESERVED':>10}"
        pages.append("\n".join([head, "", columns, "-" * 62, *lines[start : start + 50], ""]))
    return "\f".join(pages) + f"\n*** END OF REPORT  {len(lines)} LINES ***\n"


def kettering(world: World) -> str:
    rng, items = world.rng, []
    lots: list[dict[str, object]] = []
    for index, (code, units) in enumerate(shelves(world, "KET")):
        item = 70000 + index * 3
        items.append({"item_no": item, "client_ref": world.typed(code.text)})
        first = rng.randint(0, units)
        kinds = [(first, "available", None), (units - first, "available", rng.choice([30, 45, 400]))]
        if index % 4 == 0:
            status, days = rng.choice([("available", 29), ("available", -3), ("blocked", None), ("inbound", 400)])
            kinds.append((rng.randint(1, 20), status, days))
        for quantity, status, days in kinds:
            best_before = days and f"{world.now + timedelta(days=days):%Y-%m-%d}"
            if quantity:
                lots.append({"item_no": item, "units": quantity, "status": status, "best_before": best_before})
    rng.shuffle(lots)
    return json.dumps({"snapshot_date": f"{world.now:%Y-%m-%d}", "items": items, "lots": lots}, indent=1) + "\n"


def livingston(world: World) -> str:
    rng, rows = world.rng, []
    for code, units in shelves(world, "LIV"):
        # Written backwards from today's figure.
        entries = []
        for _ in range(rng.randint(0, 4)):
            quantity = rng.randint(1, 12)
            adds = quantity <= units and rng.random() < 0.5
            entries.append((rng.choice(["IN", "RETURN"] if adds else ["OUT", "OUT", "SCRAP"]), quantity))
            units += -quantity if adds else quantity
        entries += [("COUNT", units), ("OUT", rng.randint(1, 5)), ("COUNT", units + 9)][: rng.choice([1, 3])]
        time = world.now
        for kind, quantity in entries:
            time -= timedelta(minutes=rng.randint(600, 30000))
            rows.append((f"{time:%d/%m/%Y %H:%M}", world.typed(code.text), kind, quantity))
    rng.shuffle(rows)
    return csv_text(["when", "code", "entry", "qty"], rows, delimiter="\t")


def postcode(world: World, order: Order) -> str:
    return "JE2 3QA" if "postcode" in order.fault else world.postcode(order.zone)


def web(world: World) -> str:
    rng, lines = world.rng, []
    for index, order in enumerate(order for order in world.orders if order.channel != "trade"):
        items = [
            {
                "sku": world.typed(item if item in world.bundles else rng.choice(world.products[item].codes).text),
                "qty": n,
            }
            for item, n in order.lines + [("KIT-101", 1)] * ("item" in order.fault)
        ]
        if "item" in order.fault:
            items[-1]["sku"] = "TG-0042"
        line = {
            "order": order.id,
            "rev": 2,
            "status": "paid",
            "placed": order.placed.astimezone(timezone(timedelta(hours=rng.choice([0, 1])))).isoformat(),
            "delivery": {"service": order.channel, "postcode": postcode(world, order), "ship_complete": order.complete},
            "items": items,
        }
        lines.append(line)
        if index % 5 == 0:
            lines.append(line | {"rev": 1, "status": rng.choice(["paid", "awaiting_payment"]), "items": items[:1]})
        if index % 25 == 0:
            other = line | {"order": f"W0{index:05}"}
            lines += [other | {"rev": 1}, other | {"status": rng.choice(["refunded", "fraud_review"])}]
    rng.shuffle(lines)
    return "".join(json.dumps(line) + "\n" for line in lines)


def trade(world: World) -> str:
    rng, messages = world.rng, []
    for index, order in enumerate(order for order in world.orders if order.channel == "trade"):
        buyer = rng.choice(BUYERS)
        remark = "SHIP COMPLETE" if order.complete else rng.choice(["RING FIRST", "NO NEED TO SHIP COMPLETE"])
        body = [
            f"DTM+137:{order.placed:%Y%m%d%H%M}:203",
            f"DTM+2:{world.now + timedelta(days=rng.randint(2, 9)):%Y%m%d}:102",
            f"NAD+DP+++{buyer}+Goods in+++{postcode(world, order).strip().upper()}+GB",
            f"NAD+BY+++{buyer}+Accounts+++{world.postcode('south').strip().upper()}+GB",
            f"FTX+DEL+++{remark}",
        ]
        for number, (sku, units) in enumerate(order.lines, 1):
            code = rng.choice(world.products[sku].codes)
            quantity = f"{units}:PCE" if units % code.case else f"{units // code.case}:CS"
            body += [f"LIN+{number}++{code.barcode}:EN", f"QTY+21:{quantity}"]
        if "item" in order.fault:
            body += ["LIN+9++2000000000008:EN", "QTY+21:2:CS"]
        messages.append([f"BGM+220+{order.id}+9", *body])
        if index % 15 == 0:
            messages += [[f"BGM+220+T0{index:05}+9", *body], [f"BGM+220+T0{index:05}+1", body[0]]]
    rng.shuffle(messages)
    segments = [f"UNB+UNOB:3+TRADEHUB+THORNBURY+{world.now:%y%m%d:%H%M}+1"]
    for number, message in enumerate(messages, 1):
        segments += [f"UNH+{number}+ORDERS:D:96A:UN", *message, f"UNT+{len(message) + 2}+{number}"]
    text = "'".join([*segments, f"UNZ+{len(messages)}+1", ""])
    return "".join(f"{text[start : start + 80]}\n" for start in range(0, len(text), 80))


def swiftpost(world: World) -> str:
    rows = []
    for service, grams in sorted({key[:2] for key in world.swiftpost}):
        prices = (world.swiftpost.get((service, grams, zone)) for zone in ZONES)
        rows.append([service, f"up to {grams // 1000} kg", *(f"£{pounds(price)}" if price else "" for price in prices)])
    return csv_text(["Service", "Weight", *map(str.title, ZONES)], rows)


def haulwell(world: World) -> str:
    tariff = world.haulwell
    table = "\n".join(
        f"    {zone.title():<12}{pounds(tariff.base['HAUL-EC', zone]):>8}{pounds(tariff.base['HAUL-ND', zone]):>11}"
        for zone in ZONES
    )
    return f"""HAULWELL PARCELS: your rates for {world.now:%B %Y}

The base price per parcel, in pounds, covers the first {tariff.included_kg} kg.

    Zone         Economy   Next day
{table}

Each further kilogram or part of one is {tariff.per_kg["HAUL-EC"]}p by Economy
and {tariff.per_kg["HAUL-ND"]}p by Next day.

A fuel surcharge of {tariff.fuel_tenths_percent / 10}% is added to the sum of those, and the result is rounded to the
nearest penny, halves up.

A parcel that contains chemicals then bears a handling fee of £{pounds(tariff.chemical)},
on which there is no surcharge.
"""
