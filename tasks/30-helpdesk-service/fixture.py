"""Plays the five stages on a made-up desk, keeping each stage's files and what the desk looks like afterwards."""

import dataclasses
import functools
import random
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sheets
from gateway import Gateway
from ticketbox import Export
from world import Desk, World, shown

from kit import write

LAST_STAGE = 5


type Files = dict[str, bytes]


def fresh(desk: Desk) -> Desk:
    return {number: dataclasses.replace(ticket, comments=list(ticket.comments)) for number, ticket in desk.items()}


def below(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": data for name, data in files.items()}


@functools.cache
def play(seed: int, edge: bool) -> tuple[dict[int, Files], dict[str, Any]]:
    world = World(random.Random(seed), 150 if edge else 1200)
    files = {1: below("legacy", Export(world).files())}
    staff = [dataclasses.asdict(person) for person in sorted(world.staff, key=lambda person: person.email)]
    truth: dict[str, Any] = {"migrated": shown(world.desk), "staff": staff, "cards": world.cards}

    if not edge:
        desk = fresh(world.desk)
        monday = sheets.triage(world, desk, ["Ticket", "Owner", "Priority", "Status", "Remarks"], ";", refusals=True)
        thursday = sheets.triage(
            world, desk, ["status", "TICKET", "remarks", "priority ", "owner"], "\t", refusals=False
        )
        files[3] = {"triage/monday.csv": monday.data, "triage/thursday.tsv": thursday.data}
        truth |= {"monday": monday.results, "thursday": thursday.results, "triaged": shown(desk)}
        truth["overdue"] = sheets.overdue(world, desk)

    # Mail starts from the migrated desk again, so that a slip in triage does not fail the mail checks too.
    desk = fresh(world.desk)
    gateway = Gateway(world, desk)
    june = gateway.batch(datetime(2025, 6, 1, tzinfo=UTC), 120 if edge else 5000, upgraded=False, damaged=edge)
    files[4] = below("mail/june", june.files)
    truth |= {"june": june.counts, "after_june": shown(desk)}

    if not edge:
        merges = sheets.duplicates(world, desk)
        july = gateway.batch(datetime(2025, 7, 1, tzinfo=UTC), 600, upgraded=True, damaged=False)
        files[5] = below("mail/july", july.files) | {"triage/duplicates.csv": merges.data}
        truth |= {"duplicates": merges.results, "july": july.counts, "after_july": shown(desk)}
    return files, truth


def generate(out: Path, seed: int, stage: int, edge: bool) -> dict[str, Any] | None:
    files, truth = play(seed, edge)
    for name, data in files.get(stage, {}).items():
        write(out / "inputs" / name, data)
    return truth if stage == LAST_STAGE else None
