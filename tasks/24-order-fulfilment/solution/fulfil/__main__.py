import csv
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from fulfil import afternoon, allocate, orders, packing, stock
from fulfil.catalogue import Catalogue, table

USAGE = "usage: python -m fulfil plan INPUTS OUT | revise INPUTS MORNING OUT"

type Parcels = dict[str, Counter[str]]


def save(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])


class Day:
    def __init__(self, inputs: Path) -> None:
        self.inputs, self.catalogue = inputs, Catalogue(inputs)
        self.free = stock.read(inputs / "stock", self.catalogue)
        everything = orders.read(inputs / "orders", self.catalogue)
        self.orders = [order for order in everything if not order.held]
        self.held = [(order.id, order.held) for order in everything if order.held]
        self.closed: set[str] = set()
        self.packed: dict[tuple[str, str], Parcels] = defaultdict(dict)

    def catch_up(self, morning: Path, out: Path) -> None:
        by_id, news = {order.id: order for order in self.orders}, self.inputs / "afternoon"
        for row in table(morning / "allocations.csv"):
            by_id[row["order"]].has[row["warehouse"], row["sku"]] = int(row["quantity"])
        for row in table(morning / "parcels.csv"):
            parcel = self.packed[row["order"], row["warehouse"]].setdefault(row["parcel"], Counter())
            parcel[row["sku"]] = int(row["quantity"])
        self.closed = afternoon.floor(news / "floor.log", self.free, self.catalogue)
        recalls = afternoon.cancel(news / "service-desk.csv", self.orders, self.closed, self.catalogue)
        save(out / "recalls.csv", "order,warehouse,sku,quantity", recalls)
        for order in self.orders:
            self.free.subtract(order.has)
        afternoon.take_back(self.orders, self.free)

    def allocate(self, out: Path) -> None:
        for order in self.orders:
            allocate.take_turn(order, self.free, self.catalogue, self.closed)
        allocations = ((order.id, *shelf, n) for order in self.orders for shelf, n in order.has.items())
        save(out / "allocations.csv", "order,warehouse,sku,quantity", allocations)
        shortages = ((order.id, *line) for order in self.orders for line in order.lacks().items())
        save(out / "shortages.csv", "order,sku,quantity", shortages)
        save(out / "stock_left.csv", "warehouse,sku,quantity", ((*shelf, n) for shelf, n in (+self.free).items()))
        save(out / "held.csv", "order,reason", self.held)

    def pack(self, out: Path, prefix: str) -> None:
        tariffs = packing.Tariffs(self.inputs / "carriers")
        rows, labels = [], []
        for order in self.orders:
            for place in sorted({place for place, _ in order.has}):
                contents = Counter({sku: n for (source, sku), n in order.has.items() if source == place})
                parcels = self.packed[order.id, place]
                if sum(parcels.values(), Counter[str]()) != contents:
                    fresh = enumerate(packing.pack(contents, self.catalogue), 1)
                    parcels = {f"{prefix}-{order.id}-{place}-{number}": parcel for number, parcel in fresh}
                for name, parcel in parcels.items():
                    rows += [(name, order.id, place, *line) for line in parcel.items()]
                    grams = packing.gross(parcel, self.catalogue)
                    chemical = any(self.catalogue.kind[sku] == "chemical" for sku in parcel)
                    price, service = tariffs.cheapest(order, grams, chemical)
                    labels.append((name, service, grams, f"{price:.2f}"))
        save(out / "parcels.csv", "parcel,order,warehouse,sku,quantity", rows)
        save(out / "labels.csv", "parcel,service,grams,price", labels)


match sys.argv[1:]:
    case ["plan", source, target]:
        day, series = Day(Path(source)), "AM"
    case ["revise", source, earlier, target]:
        day, series = Day(Path(source)), "PM"
        day.catch_up(Path(earlier), Path(target))
    case _:
        sys.exit(USAGE)
day.allocate(Path(target))
day.pack(Path(target), series)
