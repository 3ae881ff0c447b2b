"""The morning's files, then the tariffs, then the afternoon's news. The truth is the world, not a plan."""

import random
from dataclasses import dataclass, field
from pathlib import Path

import exports
from world import WAREHOUSES, World

from kit import csv_text, write


@dataclass
class News:
    closed: set[str] = field(default_factory=set)
    cancelled: set[tuple[str, str]] = field(default_factory=set)
    """Orders and products."""
    counts: dict[tuple[str, str], int] = field(default_factory=dict)


def clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def service_desk(world: World, news: News) -> str:
    rng = world.rng
    rows = [("09:05", "W000000", "cancel", "", "yesterday's order")]
    orders = [order for order in world.orders if not order.fault]
    for turn, order in enumerate(rng.sample(orders, len(orders) // 10)):
        skus = [rng.choice(list(order.wants))] if turn % 2 else list(order.wants)
        item = world.typed(world.products[skus[0]].codes[-1].text) if turn % 2 else ""
        actions = ["cancel", "reinstate", "cancel"][: [1, 1, 1, 2, 3][turn % 5]]
        for action, minutes in zip(actions, sorted(rng.sample(range(480, 835), len(actions))), strict=True):
            rows.append((clock(minutes), order.id, action, item, rng.choice(["", "by phone", "by email, apologetic"])))
        if actions[-1] == "cancel":
            news.cancelled.update((order.id, sku) for sku in skus)
    rng.shuffle(rows)
    return csv_text(["time", "order", "request", "item", "note"], rows)


def floor(world: World, news: News) -> str:
    rng = world.rng
    gone, late, *_ = rng.sample(WAREHOUSES, 4)
    news.closed.add(gone)
    lines = [
        f"12:10 {gone} VAN LOADING bay 2",
        f"12:40 {gone} VAN DEPARTED bay 2",
        f"13:05 {late} VAN DELAYED now due 16:30",
    ]
    shelves = [shelf for shelf in world.stock if shelf[0] != gone]
    for turn, (place, sku) in enumerate(rng.sample(shelves, len(shelves) // 4)):
        count = news.counts[place, sku] = int(world.stock[place, sku] * rng.choice([0, 0.3, 0.6, 0.9, 1.5]))
        code, minutes = world.typed(rng.choice(world.products[sku].codes).text).strip(), rng.randint(600, 830)
        lines.append(f"{clock(minutes)} {place} RECOUNT {code} units={count} by={rng.choice(['ak', 'jm', 'rs'])}")
        if turn % 6 == 0:
            lines.append(f"{clock(minutes - 50)} {place} RECOUNT {sku} units={count + 7} by=temp")
        if turn % 9 == 0:
            lines.append(f"{clock(minutes - 70)} {place} QUERY {sku} shelf looks low")
    # Each handset uploads when it finds a signal.
    rng.shuffle(lines)
    return "".join(f"{line}\n" for line in sorted(lines, key=lambda line: line.split()[1]))


def generate(out: Path, seed: int, stage: int, edge: bool) -> tuple[World, News]:
    world, news = World(random.Random(seed), edge), News()
    if stage == 1:
        files = exports.reference(world) | {
            "stock/avonmouth.csv": exports.avonmouth(world),
            "stock/doncaster.txt": exports.doncaster(world),
            "stock/kettering.json": exports.kettering(world),
            "stock/livingston.tsv": exports.livingston(world),
            "orders/web.jsonl": exports.web(world),
            "orders/trade.edi": exports.trade(world),
        }
    elif stage == 2:
        files = {"carriers/swiftpost.csv": exports.swiftpost(world), "carriers/haulwell.txt": exports.haulwell(world)}
    else:
        files = {"afternoon/service-desk.csv": service_desk(world, news), "afternoon/floor.log": floor(world, news)}
    for name, text in files.items():
        write(out / "inputs" / name, text)
    return world, news
