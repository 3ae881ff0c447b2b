"""Finds parents and conversations. Letters come in order of date."""

from collections import defaultdict
from datetime import timedelta

from mailthreads.headers import Letter


def answers(reply: Letter, earlier: Letter) -> bool:
    recent = timedelta() < reply.date - earlier.date <= timedelta(days=30)
    return recent and earlier.sender in reply.recipients and reply.sender in earlier.recipients


def find_parents(by_id: dict[str, Letter]) -> None:
    by_subject: dict[str, list[Letter]] = defaultdict(list)
    for letter in by_id.values():
        letter.parent = next((other for other in letter.named if other in by_id), None)
        if letter.is_reply and not letter.named:
            letter.parent = next((old.id for old in by_subject[letter.subject][::-1] if answers(letter, old)), None)
        by_subject[letter.subject].append(letter)


def cut_circles(by_id: dict[str, Letter]) -> None:
    for letter in by_id.values():
        seen = set()
        above = letter.parent
        while above and above not in seen:
            seen.add(above)
            above = by_id[above].parent
        if letter.id in seen:
            letter.parent = None


def conversations(letters: list[Letter]) -> list[list[Letter]]:
    by_id = {letter.id: letter for letter in letters}
    find_parents(by_id)
    cut_circles(by_id)
    leaders: dict[str, str] = {}

    def leader(identity: str) -> str:
        while leaders.setdefault(identity, identity) != identity:
            identity = leaders[identity]
        return identity

    for letter in letters:
        for other in [*letter.named, letter.parent or letter.id]:
            leaders[leader(letter.id)] = leader(other)
    groups = defaultdict(list)
    for letter in letters:
        groups[leader(letter.id)].append(letter)
    return list(groups.values())
