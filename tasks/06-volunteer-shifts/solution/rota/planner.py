"""Chooses the rota as a minimum-cost flow: source, volunteer, week, day, place, sink."""

from collections import deque
from collections.abc import Hashable

from .sources import Assignment, People, Season

# Each priority outweighs everything below it.
KEPT = 10**6
FILLED = 10**10
KEY = 10**14
SOURCE, SINK = 0, 1


class Network:
    """Edge `e ^ 1` is the reverse of edge `e`."""

    def __init__(self) -> None:
        self.nodes: dict[Hashable, int] = {"source": SOURCE, "sink": SINK}
        self.leaving: list[list[int]] = [[], []]
        self.head: list[int] = []
        self.room: list[int] = []
        self.cost: list[int] = []

    def node(self, name: Hashable) -> int:
        if name not in self.nodes:
            self.nodes[name] = len(self.leaving)
            self.leaving.append([])
        return self.nodes[name]

    def add(self, tail: Hashable, head: Hashable, room: int, cost: int = 0) -> int:
        edge, a, b = len(self.head), self.node(tail), self.node(head)
        self.leaving[a].append(edge)
        self.leaving[b].append(edge + 1)
        self.head += [b, a]
        self.room += [room, 0]
        self.cost += [cost, -cost]
        return edge

    def push_cheapest(self) -> bool:
        """Send one more unit along the cheapest path, if there is a path."""
        distance = [KEY * 10] * len(self.leaving)
        distance[SOURCE] = 0
        via: dict[int, int] = {}
        queue, queued = deque([SOURCE]), {SOURCE, SINK}
        while queue:
            tail = queue.popleft()
            queued.remove(tail)
            for edge in self.leaving[tail]:
                if self.room[edge] and (reach := distance[tail] + self.cost[edge]) < distance[head := self.head[edge]]:
                    distance[head], via[head] = reach, edge
                    if head not in queued:
                        queued.add(head)
                        queue.append(head)
        node = SINK
        while node in via:
            self.room[via[node]] -= 1
            self.room[via[node] ^ 1] += 1
            node = self.head[via[node] ^ 1]
        return SINK in via


def plan(season: Season, people: People, published: set[Assignment]) -> set[Assignment]:
    network = Network()
    choices = {}
    for place, count in season.needs.items():
        network.add(place, "sink", count, -FILLED - KEY * (place.role != "helper"))
    for number, person in people.items():
        for place in filter(person.can, season.needs):
            week, day = (number, place.day.isocalendar().week), (number, place.day)
            if week not in network.nodes:
                network.add(number, week, person.limit)
            if day not in network.nodes:
                network.add(week, day, 1)
            choices[place, number] = network.add(day, place, 1, -KEPT * ((place, number) in published))
        # One more shift raises the square of a total of n by 2n + 1.
        for planned in range(person.limit * len(season.days) // 7):
            network.add("source", number, 1, 2 * (person.past + planned) + 1)
    while network.push_cheapest():
        pass
    return {choice for choice, edge in choices.items() if not network.room[edge]}
