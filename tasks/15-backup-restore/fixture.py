"""Writes two damaged vaults. The truth is each night's tree, and a record of what was left undamaged."""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from server import Server, Tree
from stowaway import Set, garble

from kit import write

NIGHTS = 37
FIRST_OF_VERSION_2 = 15
LEDGER = "var/ledger.db"


@dataclass(frozen=True)
class Damage:
    manifest: str = "sound"
    """Or garbled, cut or lost."""
    data: str = "sound"
    """Or cut or lost."""
    garbled: str = ""
    """Content is garbled where its path starts with this."""


@dataclass
class Vault:
    present: set[str] = field(default_factory=set)
    manifests: set[str] = field(default_factory=set)
    pieces: list[tuple[str, str | None]] = field(default_factory=list)
    """The digest of each sound piece, and that of its base."""


@dataclass
class Night:
    id: str
    taken: int
    chain: set[str]
    tree: dict[str, tuple[str, int, int, str]]
    """Kind, mode, time, and digest or target."""


@dataclass
class Truth:
    nights: list[Night]
    vaults: dict[str, Vault]


def take_sets(rng: random.Random, edge: bool) -> list[Set]:
    start = 1_712_000_000 + 86_400 * rng.randrange(120)
    server, sets = Server(rng, start), list[Set]()
    for night, number in enumerate(rng.sample(range(16**7, 16**8), NIGHTS)):
        taken = start + 86_400 * night + rng.randrange(3000)
        renamed = server.work_a_day(night, taken)
        if edge:
            server.change_types(night)
        version, last_full = 1 + (night >= FIRST_OF_VERSION_2), min(24, night // 12 * 12)
        parent = None if night == last_full else sets[last_full if night % 6 == 0 else -1]
        sets.append(Set(f"{number:x}", version, taken, dict(server.tree), parent, renamed if version == 2 else None))
    return sets


def plan_damage(rng: random.Random) -> dict[str, dict[int, Damage]]:
    """For each vault, the nights that it has."""
    index, daybook, ledger, gap, document, tail = (low + rng.randrange(2) for low in (2, 8, 15, 21, 26, 32))
    office = dict.fromkeys(range(NIGHTS - 1), Damage()) | {
        index: Damage(manifest="garbled"),
        daybook: Damage(garbled="var/daybook"),
        10: Damage(data="lost"),
        11: Damage(manifest="cut"),
        ledger: Damage(garbled=LEDGER),
        # The earlier full sets have the same content.
        24: Damage(garbled="site/licence.txt"),
        document: Damage(manifest="cut"),
        29: Damage(manifest="garbled"),
        tail: Damage(data="cut"),
        35: Damage(manifest="lost"),
    }
    del office[gap]
    offsite = {
        0: Damage(garbled=LEDGER),
        index: Damage(data="lost"),
        5: Damage(manifest="garbled"),
        10: Damage(manifest="lost"),
        ledger: Damage(garbled="var/daybook"),
        25: Damage(manifest="cut"),
        document: Damage(),
        NIGHTS - 1: Damage(),
    }
    return {"office": office, "offsite": offsite}


def store(folder: Path, backup: Set, damage: Damage, vault: Vault) -> None:
    old = backup.version == 1
    manifest = backup.index() if old else backup.document()
    data = backup.tar(damage.garbled) if old else backup.pack(damage.garbled)
    pieces = backup.pieces()
    if damage.manifest != "lost":
        spoilt = {"sound": manifest, "garbled": garble(manifest), "cut": manifest[: len(manifest) * 2 // 3]}
        write(folder / f"{backup.id}.{'idx' if old else 'json.gz'}", spoilt[damage.manifest])
    if damage.data == "cut":
        data, pieces = data[:-100], pieces[:-1]
    if damage.data != "lost":
        write(folder / f"{backup.id}.{'tar' if old else 'pack'}", data)
        sound = [piece for piece in pieces if not (damage.garbled and piece.path.startswith(damage.garbled))]
        vault.pieces += [(node.digest, base.digest if base else None) for _, node, base in sound]
    vault.present.add(backup.id)
    if damage.manifest == "sound":
        vault.manifests.add(backup.id)


def described(tree: Tree) -> dict[str, tuple[str, int, int, str]]:
    return {
        path: (n.kind, n.mode, n.mtime, n.digest if n.kind == "f" else n.target) for path, n in sorted(tree.items())
    }


def drill(backup: Set) -> str:
    lines = [f"# Restore drill: set {backup.id}, taken {datetime.fromtimestamp(backup.taken, UTC).isoformat()}"]
    lines.append("# Separated by tabs: type, mode, modification time (files only), SHA-256 or link target, path")
    for path, (kind, mode, mtime, detail) in described(backup.tree).items():
        lines.append(f"{kind}\t{mode:o}\t{mtime or '-'}\t{detail or '-'}\t{path}")
    return "\n".join(lines) + "\n"


def generate(out: Path, seed: int, stage: int, edge: bool) -> Truth:
    rng = random.Random(seed)
    sets = take_sets(rng, edge)
    truth = Truth([], {})
    for name, nights in plan_damage(rng).items():
        truth.vaults[name] = Vault()
        for night, damage in nights.items():
            month = f"{datetime.fromtimestamp(sets[night].taken, UTC):%Y/%m}"
            folder = out / "inputs/vaults" / name / (month if name == "office" else f"disk {1 + night // 20}")
            store(folder, sets[night], damage, truth.vaults[name])
    write(out / f"inputs/vaults/office/tmp/{rng.getrandbits(32):08x}.pack.part", b"STOWPK2\nB" + rng.randbytes(20))
    write(out / "inputs/vaults/office/stowaway.lock", "held by pid 4121\n")
    write(out / "inputs/drill.txt", drill(sets[20]))
    chains: dict[str, set[str]] = {}
    for backup in sets:
        chains[backup.id] = {backup.id} | (chains[backup.parent.id] if backup.parent else set())
        truth.nights.append(Night(backup.id, backup.taken, chains[backup.id], described(backup.tree)))
    return truth
