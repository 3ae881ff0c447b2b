"""Judges one round of a plan from the diary that the plan's own previous round left."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from world import NOON, Place, Slot, World

type Diary = dict[str, Place | None]

# Each outweighs any number of the next, and the last any number of changes.
WAITING_COST = {"urgent": 10**12, "soon": 10**8, "routine": 10**4}
NOBODY = ""


@dataclass
class Round:
    world: World
    number: int
    before: Diary
    after: Diary
    moved_earlier: set[str]

    def __post_init__(self) -> None:
        sent = self.world.notices[: self.number]
        withdrawn = {notice.withdraws for notice in sent}
        self.day = sent[-1].day
        self.earliest = self.day + timedelta(2)
        self.notices = [notice for number, notice in enumerate(sent, 1) if number not in withdrawn]
        self.changed = sorted(reference for reference in self.before if self.before[reference] != self.after[reference])
        self.cannot = {patient.number: (first, last) for notice in sent for patient, first, last in notice.cannot}

    @cached_property
    def all_slots(self) -> dict[Place, Slot]:
        slots = dict(self.world.slots)
        for notice in self.notices:
            for who, day, session in notice.extra:
                slots.update(session.slots(day, who))
        return slots

    @cached_property
    def open_slots(self) -> dict[Place, Slot]:
        return {place: slot for place, slot in self.all_slots.items() if not self._lost(place, slot)}

    def _lost(self, place: Place, slot: Slot) -> bool:
        half = "am" if place.start < NOON else "pm"
        return any(
            who == place.clinician and first <= place.day <= last and part in ("", half)
            for notice in self.notices
            for who, first, last, part in notice.away
        ) or any(
            room.code == slot.room.code and (place.day, place.start) < reopens and (place.day, slot.end) > shuts
            for notice in self.notices
            for room, shuts, reopens in notice.closures
        )

    def faults(self, reference: str, place: Place) -> Iterator[str]:
        appointment, slot = self.world.appointments[reference], self.open_slots.get(place)
        if not slot:
            yield "no_slot"
            return
        yield from self.world.faults(appointment, place, slot)
        if (span := self.cannot.get(appointment.patient.number)) and span[0] <= place.day <= span[1]:
            yield "unavailable"

    def is_history(self, reference: str) -> bool:
        place = self.before[reference]
        return place is not None and place.day <= self.day

    def is_settled(self, reference: str) -> bool:
        place = self.before[reference]
        return reference in self.moved_earlier and place is not None and not any(self.faults(reference, place))

    def in_time(self, reference: str, place: Place) -> bool:
        return self.earliest <= place.day <= self.world.appointments[reference].patient.see_by

    def suits_transport(self, reference: str, place: Place) -> bool:
        if not self.world.appointments[reference].patient.transport:
            return True
        return place.start >= 600 and self.all_slots[place].end <= 930

    def _choices(self, reference: str) -> Iterator[Place | None]:
        yield None
        weekdays = self.world.appointments[reference].patient.weekdays
        for place in self.open_slots:
            allowed = place == self.before[reference] or (
                place.day.weekday() in weekdays
                and self.in_time(reference, place)
                and self.suits_transport(reference, place)
            )
            if allowed and not any(self.faults(reference, place)):
                yield place

    def _cost(self, reference: str, place: Place | None) -> int:
        waiting = 0 if place else WAITING_COST[self.world.appointments[reference].patient.priority]
        return waiting + (place != self.before[reference])

    def improvement(self) -> list[tuple[str, Place | None]]:
        """Changes that would make a valid plan better; none if it is among the best.

        An arc from A to B says that A takes B's slot, and one to NOBODY that A takes a free slot or waits. An
        assignment is optimal exactly when no cycle of arcs has a negative cost, so this needs no solver of its own.
        """
        free = [name for name in self.before if not self.is_history(name) and not self.is_settled(name)]
        holders = {place: name for name, place in self.after.items() if place}
        arcs: dict[str, list[tuple[str, int, Place | None]]] = {NOBODY: [(name, 0, None) for name in free]}
        for name in free:
            now = self._cost(name, self.after[name])
            arcs[name] = [
                (holders.get(place, NOBODY) if place else NOBODY, self._cost(name, place) - now, place)
                for place in self._choices(name)
            ]
        distance: dict[str, int] = defaultdict(int)
        parents: dict[str, tuple[str, Place | None]] = {}
        active = list(arcs)
        while active:
            lowered = []
            for name in active:
                for target, cost, place in arcs.get(name, []):
                    if distance[name] + cost < distance[target]:
                        distance[target], parents[target] = distance[name] + cost, (name, place)
                        lowered.append(target)
            active = list(dict.fromkeys(lowered))
            for name in active:
                if cycle := _cycle_behind(name, parents):
                    return [step for step in cycle if step[0] != NOBODY]
        return []


def _cycle_behind(name: str, parents: dict[str, tuple[str, Place | None]]) -> list[tuple[str, Place | None]]:
    trail: list[str] = []
    while name in parents and name not in trail:
        trail.append(name)
        name = parents[name][0]
    return [parents[step] for step in trail[trail.index(name) :]] if name in trail else []
