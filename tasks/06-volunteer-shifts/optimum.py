"""Finds the best score that any rota can have, by improving a given one until no exchange helps.

A rota is a flow from volunteers through their weeks and days to places, and it is optimal exactly when its residual
graph has no negative cycle. The reference builds its rota another way, by shortest paths from an empty one.
"""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from world import Assignment, World

# Each weight is more than one exchange can gain from all those below it.
KEPT, FILLED, KEY = 10**4, 10**8, 10**12


class Score(NamedTuple):
    key_places: int
    places: int
    kept: int
    squares: int


class Move(NamedTuple):
    tail: int
    head: int
    cost: int
    toggles: Assignment | None


def score(world: World, rota: set[Assignment], keep: set[Assignment]) -> Score:
    planned = Counter(number for _, number in rota)
    squares = sum((person.past + planned[number]) ** 2 for number, person in world.people.items())
    return Score(sum(place.role != "helper" for place, _ in rota), len(rota), len(rota & keep), squares)


def residual(world: World, options: list[Assignment], rota: set[Assignment], keep: set[Assignment]) -> list[Move]:
    used: Counter[Hashable] = Counter()
    for place, number in rota:
        used.update([place, number, (number, place.day), (number, world.week(place.day))])
    nodes: dict[Hashable, int] = {}
    moves: dict[Move, None] = {}

    def link(
        tail: Hashable, head: Hashable, flow: int, most: int, more: int, less: int, wish: Assignment | None
    ) -> None:
        a, b = nodes.setdefault(tail, len(nodes)), nodes.setdefault(head, len(nodes))
        if flow < most:
            moves[Move(a, b, more, wish)] = None
        if flow:
            moves[Move(b, a, less, wish)] = None

    for wish in options:
        place, number = wish
        person, week, day = world.people[number], (number, world.week(place.day)), (number, place.day)
        total, worth, loyalty = (
            person.past + used[number],
            FILLED + KEY * (place.role != "helper"),
            KEPT * (wish in keep),
        )
        link("hub", number, used[number], len(options), 2 * total + 1, 1 - 2 * total, None)
        link(number, week, used[week], person.limit, 0, 0, None)
        link(week, day, used[day], 1, 0, 0, None)
        link(day, place, wish in rota, 1, -loyalty, loyalty, wish)
        link(place, "hub", used[place], world.needs[place], -worth, worth, None)
    return list(moves)


def negative_cycle(moves: list[Move]) -> list[Move]:
    """Bellman-Ford, stopping as soon as the moves that last improved each node form a loop."""
    distance = [0] * (1 + max(max(move.tail, move.head) for move in moves))
    via: dict[int, Move] = {}
    while True:
        before = distance.copy()
        for move in moves:
            if distance[move.tail] + move.cost < distance[move.head]:
                distance[move.head], via[move.head] = distance[move.tail] + move.cost, move
        if distance == before:
            return []
        reached_from: dict[int, int] = {}
        for origin in via:
            node = origin
            while node in via and node not in reached_from:
                reached_from[node], node = origin, via[node].tail
            if reached_from.get(node) == origin:
                cycle = [via[node]]
                while cycle[-1].tail != node:
                    cycle.append(via[cycle[-1].tail])
                return cycle


def best(world: World, start: set[Assignment], keep: set[Assignment]) -> Score:
    options = [(place, number) for number, person in world.people.items() for place in world.needs if person.can(place)]
    rota = world.first_come([*sorted(start), *options])
    while cycle := negative_cycle(residual(world, options, rota, keep)):
        rota ^= {move.toggles for move in cycle if move.toggles}
    return score(world, rota, keep)
