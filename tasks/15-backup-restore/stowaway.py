"""Writes sets as the backup program did."""

import gzip
import io
import json
import tarfile
import zlib
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import NamedTuple, Self
from urllib.parse import quote

from server import Node, Tree, moved


class Piece(NamedTuple):
    """Content in a data file, whole or as a delta."""

    path: str
    node: Node
    base: Node | None


def leb128(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + leb128(number >> 7)


def shared(old: bytes, new: bytes) -> int:
    """How many bytes the two have in common at the start."""
    shorter = min(len(old), len(new))
    return next((place for place in range(shorter) if old[place] != new[place]), shorter)


def delta(old: bytes, new: bytes) -> bytes:
    head = shared(old, new)
    tail = shared(old[head:][::-1], new[head:][::-1])
    middle = new[head : len(new) - tail]
    copies = leb128(2 * head + 1) + leb128(0), leb128(2 * tail + 1) + leb128(len(old) - tail)
    return (leb128(2 * len(middle)) + middle).join(copies)


def garble(data: bytes) -> bytes:
    middle = len(data) // 2
    return data[:middle] + bytes(byte ^ 1 for byte in data[middle : middle + 3]) + data[middle + 3 :]


@dataclass
class Set:
    id: str
    version: int
    taken: int
    tree: Tree
    parent: Self | None
    renamed: tuple[str, str] | None

    @property
    def before(self) -> Tree:
        tree = self.parent.tree if self.parent else {}
        return moved(tree, *self.renamed) if self.renamed else tree

    def changes(self) -> list[tuple[str, Node | None, Node | None]]:
        """Each path that differs, with what was there and what is."""
        before = self.before
        folders = {"", *(path for path, node in self.tree.items() if node.kind == "d")}
        return [
            (path, before.get(path), self.tree.get(path))
            for path in sorted(before | self.tree)
            if before.get(path) != self.tree.get(path) and path.rpartition("/")[0] in folders
        ]

    def pieces(self) -> list[Piece]:
        known = {node.digest for node in self.before.values() if node.kind == "f"}
        pieces = []
        for path, old, new in self.changes():
            if new and new.kind == "f" and (self.version == 1 or new.digest not in known):
                known.add(new.digest)
                pieces.append(Piece(path, new, old if self.version == 2 and old and len(old.content) > 1000 else None))
        return pieces

    def index(self) -> bytes:
        taken = datetime.fromtimestamp(self.taken, timezone(timedelta(hours=2)))
        lines = ["STOWAWAY 1", f"Set: {self.id}", f"Taken: {taken:%a, %d %b %Y %H:%M:%S %z}"]
        lines += [f"Parent: {self.parent.id if self.parent else '(none)'}", ""]
        for path, _, new in self.changes():
            if new is None:
                entry = "X"
            elif new.kind == "f":
                entry = f"F {new.mode:04o} {new.mtime} {new.digest}"
            else:
                entry = f"D {new.mode:04o}" if new.kind == "d" else f"L {quote(new.target)}"
            lines.append(f"{entry} {quote(path, safe='/+')}")
        text = "\n".join([*lines, ""]).encode()
        return text + f"CRC32 {zlib.crc32(text):08x}\n".encode()

    def document(self) -> bytes:
        changes: list[dict[str, object]] = []
        if self.renamed:
            changes.append({"op": "move", "path": self.renamed[0], "to": self.renamed[1]})
        for path, old, new in self.changes():
            if new is None:
                changes.append({"op": "remove", "path": path})
            elif new.kind == "d":
                changes.append({"op": "dir", "path": path, "mode": new.mode})
            elif new.kind == "l":
                changes.append({"op": "link", "path": path, "target": new.target})
            elif old and old.kind == "f" and old.content == new.content:
                fields = {
                    name: getattr(new, name) for name in ("mode", "mtime") if getattr(new, name) != getattr(old, name)
                }
                changes.append({"op": "touch", "path": path, **fields})
            else:
                changes.append({"op": "file", "path": path, "mode": new.mode, "mtime": new.mtime, "sha256": new.digest})
        parent = self.parent.id if self.parent else None
        manifest = {"stowaway": 2, "set": self.id, "taken": self.taken, "parent": parent, "changes": changes}
        return gzip.compress(json.dumps(manifest, indent=1).encode(), mtime=0)

    def tar(self, garbled: str) -> bytes:
        data = io.BytesIO()
        with tarfile.open(fileobj=data, mode="w") as archive:
            for path, node, _ in self.pieces():
                member = tarfile.TarInfo(path)
                member.size, member.mtime = len(node.content), self.taken
                spoilt = garbled and path.startswith(garbled)
                archive.addfile(member, io.BytesIO(garble(node.content) if spoilt else node.content))
        return data.getvalue()

    def pack(self, garbled: str) -> bytes:
        records = [b"STOWPK2\n"]
        for path, node, base in self.pieces():
            payload = zlib.compress(delta(base.content, node.content) if base else node.content)
            records.append((b"P" if base else b"B") + bytes.fromhex(node.digest + (base.digest if base else "")))
            records += len(payload).to_bytes(4), garble(payload) if garbled and path.startswith(garbled) else payload
        return b"".join(records)
