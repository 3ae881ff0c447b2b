"""Surveys and restores Stowaway vaults."""

import argparse
import gzip
import hashlib
import io
import json
import os
import sys
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote

Entry = dict[str, Any]
"""A change, in the form that version 2 uses. A tree maps each path to the change that made it."""
Tree = dict[str, Entry]


@dataclass(frozen=True)
class Manifest:
    taken: float
    parent: str | None
    changes: list[Entry]


def read_index(data: bytes) -> Manifest | None:
    body, _, checksum = data.rpartition(b"CRC32 ")
    if checksum.strip() != b"%08x" % zlib.crc32(body):
        return None
    head, _, lines = body.decode().partition("\n\n")
    headers = dict(line.split(": ", 1) for line in head.splitlines()[1:])
    changes: list[Entry] = []
    for line in lines.splitlines():
        match [unquote(word) for word in line.split(" ")]:
            case "F", mode, mtime, digest, path:
                changes.append(
                    {"op": "file", "path": path, "mode": int(mode, 8), "mtime": int(mtime), "sha256": digest}
                )
            case "D", mode, path:
                changes.append({"op": "dir", "path": path, "mode": int(mode, 8)})
            case "L", target, path:
                changes.append({"op": "link", "path": path, "target": target})
            case "X", path:
                changes.append({"op": "remove", "path": path})
    parent = None if headers["Parent"] == "(none)" else headers["Parent"]
    return Manifest(parsedate_to_datetime(headers["Taken"]).timestamp(), parent, changes)


def read_document(data: bytes) -> Manifest | None:
    try:
        document = json.loads(gzip.decompress(data))
    except (OSError, EOFError, zlib.error):
        return None
    return Manifest(document["taken"], document["parent"], document["changes"])


def pack_records(data: bytes) -> Iterator[tuple[str, bytes]]:
    """The base, if any, and the payload of each record that decompresses."""
    pack = io.BytesIO(data[8:])
    while kind := pack.read(1):
        base = pack.read(64 if kind == b"P" else 32)[32:].hex()
        try:
            yield base, zlib.decompress(pack.read(int.from_bytes(pack.read(4))))
        except zlib.error:
            continue


def patched(base: bytes, delta: bytes) -> bytes:
    stream, parts = io.BytesIO(delta), []

    def number() -> int:
        [byte] = stream.read(1)
        return byte if byte < 128 else byte - 128 + (number() << 7)

    while stream.tell() < len(delta):
        length, copy = divmod(number(), 2)
        parts.append(base[number() :][:length] if copy else stream.read(length))
    return b"".join(parts)


def within(path: str, top: str) -> bool:
    return path == top or path.startswith(top + "/")


def apply(tree: Tree, change: Entry) -> None:
    op, path = change["op"], change["path"]
    if op == "touch":
        tree[path] = {**tree[path], **change, "op": "file"}
        return
    if path in tree and not op == tree[path]["op"] == "dir":
        gone = {name: tree.pop(name) for name in list(tree) if within(name, path)}
        if op == "move":
            tree.update({change["to"] + name.removeprefix(path): entry for name, entry in gone.items()})
    if op in ("file", "dir", "link"):
        tree[path] = change


class Pool:
    """All that is sound in the vaults."""

    def __init__(self, vaults: list[Path]) -> None:
        self.sets: set[str] = set()
        self.manifests: dict[str, Manifest] = {}
        self.content: dict[str, bytes] = {}
        self.deltas: list[tuple[str, bytes]] = []
        for path in (path for vault in vaults for path in vault.rglob("*")):
            name, _, kind = path.name.partition(".")
            if kind in ("idx", "json.gz"):
                self.sets.add(name)
                if manifest := (read_index if kind == "idx" else read_document)(path.read_bytes()):
                    self.manifests[name] = manifest
            elif kind in ("tar", "pack"):
                self.sets.add(name)
                (self.read_tar if kind == "tar" else self.read_pack)(path)
        while ready := [(base, delta) for base, delta in self.deltas if base in self.content]:
            self.deltas = [(base, delta) for base, delta in self.deltas if base not in self.content]
            for base, delta in ready:
                self.keep(patched(self.content[base], delta))

    def keep(self, content: bytes) -> None:
        """Content is filed under its real digest, so nothing that was garbled is ever asked for."""
        self.content[hashlib.sha256(content).hexdigest()] = content

    def read_tar(self, path: Path) -> None:
        with tarfile.open(path) as archive:
            for file in filter(None, map(archive.extractfile, archive)):
                self.keep(file.read())

    def read_pack(self, path: Path) -> None:
        for base, payload in pack_records(path.read_bytes()):
            if base:
                self.deltas.append((base, payload))
            else:
                self.keep(payload)

    def tree(self, name: str) -> Tree | None:
        if name not in self.manifests:
            return None
        manifest = self.manifests[name]
        tree = self.tree(manifest.parent) if manifest.parent else {}
        if tree is not None:
            for change in manifest.changes:
                apply(tree, change)
        return tree

    def missing(self, tree: Tree) -> int:
        return sum(entry["op"] == "file" and entry["sha256"] not in self.content for entry in tree.values())

    def status(self, name: str) -> str:
        if (tree := self.tree(name)) is None:
            return "broken-chain" if name in self.manifests else "no-manifest"
        return f"missing-data {count}" if (count := self.missing(tree)) else "ok"

    def write(self, tree: Tree, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for path, entry in sorted(tree.items()):
            if entry["op"] == "dir":
                (folder / path).mkdir()
            elif entry["op"] == "link":
                (folder / path).symlink_to(entry["target"])
            else:
                (folder / path).write_bytes(self.content[entry["sha256"]])
                os.utime(folder / path, (entry["mtime"], entry["mtime"]))
        # Deepest first and last of all, since a mode may shut us out of a directory.
        for path, entry in sorted(tree.items(), reverse=True):
            if entry["op"] != "link":
                (folder / path).chmod(entry["mode"])


def restore(pool: Pool, at: datetime, folder: Path, only: str | None) -> int:
    if folder.exists() and any(folder.iterdir()):
        print(f"{folder} is not empty", file=sys.stderr)
        return 3
    for name, manifest in sorted(pool.manifests.items(), key=lambda item: -item[1].taken):
        tree = pool.tree(name) if manifest.taken <= at.timestamp() else None
        if tree is None or (only and only not in tree):
            continue
        if only:
            tree = {path: entry for path, entry in tree.items() if within(path, only) or within(only, path)}
        if not pool.missing(tree):
            pool.write(tree, folder)
            print(name)
            return 0
    print("no set that old can be restored", file=sys.stderr)
    return 4


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    surveying, restoring = commands.add_parser("survey"), commands.add_parser("restore")
    restoring.add_argument("--at", type=datetime.fromisoformat, required=True)
    restoring.add_argument("--to", type=Path, required=True)
    restoring.add_argument("--only")
    for command in (surveying, restoring):
        command.add_argument("vaults", type=Path, nargs="+")
    arguments = parser.parse_args()
    pool = Pool(arguments.vaults)
    if arguments.command == "restore":
        return restore(pool, arguments.at, arguments.to, arguments.only)
    for name in sorted(pool.sets):
        print(name, pool.status(name))
    return 0


if __name__ == "__main__":
    sys.exit(main())
