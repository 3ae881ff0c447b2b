"""The whole tree in memory. Links are bound to their targets once, and spelt again when it is saved."""

import posixpath
import re
from pathlib import Path
from urllib.parse import unquote

from .pages import File, Heading, Link, Page

SITE = "https://kb.example.com/"


class BrokenLink(Exception):
    pass


class BadStep(Exception):
    pass


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.files: dict[str, File] = {}
        for found in root.rglob("*"):
            if found.is_file():
                path = found.relative_to(root).as_posix()
                self.files[path] = (Page if path.endswith(".md") else File)(path, found.read_bytes())
        self.on_disk = {path: file.content for path, file in self.files.items()}
        self.pages = [file for _, file in sorted(self.files.items()) if isinstance(file, Page)]
        self.titles = {page.title.lower(): page for page in self.pages}
        self.addresses = self.find_addresses()
        self.bound: list[tuple[Page, Link, File, Heading | None]] = []
        self.broken: list[tuple[Page, Link, str]] = []
        for page in self.pages:
            for link in page.links:
                if link.label or link.written.startswith(SITE) or not re.match(r"[a-z]+:", link.written):
                    try:
                        self.bound.append((page, link, *self.resolve(page, link)))
                    except BrokenLink as reason:
                        self.broken.append((page, link, str(reason)))

    def find_addresses(self) -> dict[str, File]:
        rules = [line.split() for line in self.files["_redirects"].content.decode().splitlines()]
        hops = {rule[0].rstrip("/"): rule[1].rstrip("/") for rule in rules if rule and rule[0].startswith("/")}
        addresses = {file.address: file for file in self.files.values()}
        while reached := {
            old: addresses[new] for old, new in hops.items() if new in addresses and old not in addresses
        }:
            addresses |= reached
        return addresses

    def resolve(self, page: Page, link: Link) -> tuple[File, Heading | None]:
        name, _, part = link.written.strip("<>").replace(SITE, "/").partition("#")
        target: File | None = page
        if link.label:
            target = self.titles.get(name.lower())
        elif name.startswith("/"):
            target = self.addresses.get(unquote(name).rstrip("/"))
        elif name:
            target = self.files.get(posixpath.normpath(posixpath.join(posixpath.dirname(page.path), unquote(name))))
        if not target:
            raise BrokenLink("no-target")
        if not part:
            return target, None
        for heading in target.headings if isinstance(target, Page) else []:
            if heading.text.lower() == part.lower() if link.label else heading.anchor == part:
                return target, heading
        raise BrokenLink("no-anchor")

    def move(self, old: str, new: str) -> None:
        paths = [path for path in self.files if (path.startswith(old) if old.endswith("/") else path == old)]
        if not paths:
            raise BadStep(f"there is no {old}")
        for file in [self.files.pop(path) for path in paths]:
            file.path = new + file.path.removeprefix(old)
            if file.path in self.files:
                raise BadStep(f"{file.path} is already there")
            self.files[file.path] = file

    def rename(self, where: str, text: str) -> None:
        path, _, anchor = where.partition("#")
        if isinstance(page := self.files.get(path), Page):
            for heading in page.headings:
                if heading.anchor == anchor:
                    page.rename(heading, text)
                    return
        raise BadStep(f"there is no {where}")

    def redirect(self) -> None:
        live = {page.address for page in self.pages}
        gone = [(old, file) for old, file in self.addresses.items() if isinstance(file, Page) and old not in live]
        self.files["_redirects"].content = "".join(
            sorted(f"{old}/ {file.address}/ 301\n" for old, file in gone)
        ).encode()

    def save(self) -> None:
        # Right to left, so that each link's position still holds when its turn comes.
        for page, link, target, heading in reversed(self.bound):
            path = posixpath.relpath(target.path, posixpath.dirname(page.path) or ".").replace(" ", "%20")
            if heading:
                path = ("" if target is page else path) + "#" + heading.anchor
            line = page.body[link.line]
            page.body[link.line] = (
                line[: link.start] + (f"[{link.label}]({path})" if link.label else path) + line[link.end :]
            )
        for path, file in self.files.items():
            if (content := file.render()) != self.on_disk.get(path):
                (self.root / path).parent.mkdir(parents=True, exist_ok=True)
                (self.root / path).write_bytes(content)
        for path in self.on_disk.keys() - self.files.keys():
            (self.root / path).unlink()
        for folder in sorted(self.root.rglob("*"), reverse=True):
            if folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()
