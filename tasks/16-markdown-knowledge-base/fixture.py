"""Writes the tree as its authors left it, and returns it as it should be after each command."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

from world import NAMES, TAGS, File, Heading, Link, Page, build

from kit import csv_text, write


@dataclass
class Expected:
    front: list[str]
    body: list[str]
    has_link: list[bool]
    newline: str


@dataclass
class Truth:
    tidied: dict[str, Expected]
    broken: list[tuple[str, int, str, str]]
    moved: dict[str, Expected]
    assets: dict[str, str]
    """Where each one ends up, by where it began."""
    redirects: list[str]


def handle(name: str) -> str:
    return (name[0] + name.split()[1]).lower().replace("'", "")


def email(name: str) -> str:
    return f"{name[:2]}.{handle(name)[1:]}@example.com".lower()


def old_front(rng: random.Random, page: Page, style: int, author: str) -> list[str]:
    """`style` picks an era. Bare pages lose what only front matter could say."""
    if style == 0:
        page.tags, page.updated, page.draft = [], None, False
        return []
    tags = [rng.choice([tag, *TAGS[tag]]) for tag in page.tags + page.tags[:1]] + rng.choice([[], ["misc"]])
    when, day = page.updated, page.updated and f"{page.updated.day} {page.updated:%B %Y}"
    if style == 1:
        wiki = {"Title": page.title, "Author": author, "Keywords": ", ".join(tags), "Date": day}
        wiki["Status"] = "Draft" if page.draft else rng.choice(["", "Published"])
        return [f"{key}: {value}" for key, value in wiki.items() if value]
    if style == 2:
        hugo = {"title": page.title, "author": author, "categories": tags[:1], "tags": tags[1:], "draft": page.draft}
        lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in hugo.items() if value != ""]
        dates = ["date = 2020-06-01T09:00:00Z", f"lastmod = {when}T23:30:00-05:00"] if when else []
        return ["+++", *lines, *dates, "weight = 10", "+++"]
    titles = [json.dumps(page.title, ensure_ascii=False), "'" + page.title.replace("'", "''") + "'"]
    lines = rng.choice([[], *([f"title: {title}"] for title in titles + [page.title] * (":" not in page.title))])
    lines += [f"{rng.choice(['owner', 'Owner', 'author'])}: {author}"] * bool(author)
    inline = ", ".join(rng.choice([tag, f'"{tag}"']) for tag in tags)
    lines += rng.choice(
        [[f"tags: [{inline}]"], ["tags:", *(f"  - {tag}" for tag in tags)], [f"tags: {', '.join(tags)}"]]
    )
    lines += [rng.choice([f"updated: {when}", f'date: "{when} 14:05"', f"updated: {when:%Y/%m/%d}"])] if when else []
    lines += (
        ["draft: true"] if page.draft else rng.choice([[], ["draft: false"], ["# checked by legal", "layout: doc"]])
    )
    return ["---", *lines, "---"]


def as_found(rng: random.Random, pages: list[Page], assets: list[File]) -> dict[str, str | bytes]:
    files: dict[str, str | bytes] = {}
    names = rng.sample(NAMES, len(NAMES))
    # The first handed over to the second, who has since handed over to the third.
    successors = {names[0]: names[1], names[1]: names[2]}
    people = [
        (handle(name), name, email(name), *(("left", handle(successors[name])) if name in successors else ("here", "")))
        for name in sorted(names)
    ]
    files["inputs/people.csv"] = csv_text(["handle", "name", "email", "status", "handed_over_to"], people)
    owners = {"ops/runbooks/": names[3], "ops/": names[4], "hr/": names[5], "": names[6]}
    rules = "".join(f"{'/' + folder:<18}{handle(name)}\n" for folder, name in sorted(owners.items()))
    files["inputs/OWNERS"] = "# For pages with no owner. The deepest folder that holds the page wins.\n" + rules

    for index, page in enumerate(pages):
        name, style = rng.choice(names), index % 5
        author = rng.choice([name, name.lower(), handle(name), email(name).title(), "The Intern", ""]) if style else ""
        if author in ("", "The Intern"):
            name = next(owner for folder, owner in owners.items() if page.path.startswith(folder))
        page.owner = handle(names[2] if name in successors else name)
        front = old_front(rng, page, style, author)
        if style in (1, 2, 3):
            page.lines.insert(0, [""])
        files[f"kb/{page.path}"] = page.newline.join(front + page.body(tidy=False))
    for asset in assets:
        files[f"kb/{asset.path}"] = b"\x89\r\n[[not a link]]" + rng.randbytes(60)

    hops = [("/wiki/retired/", "/docs/retired/"), (pages[9].address, pages[10].address)]
    for page in pages:
        hops += zip(page.old_addresses, [*page.old_addresses[1:], page.address], strict=False)
    rng.shuffle(hops)
    lines = [f"{rng.choice([old, old[:-1]]):<64} {new}  {rng.choice(['301', '301', ''])}".rstrip() for old, new in hops]
    files["kb/_redirects"] = "# from, to, status\n\n" + "\n".join(lines) + "\n"
    return files


def snapshot(pages: list[Page]) -> dict[str, Expected]:
    tree = {}
    for page in pages:
        title = page.title.replace('"', '\\"')
        front = ["---", f'title: "{title}"', f"owner: {page.owner}", f"tags: [{', '.join(page.tags)}]"]
        front += [f"updated: {page.updated}"] * bool(page.updated) + ["draft: true"] * page.draft + ["---"]
        has_link = [isinstance(line, list) and any(isinstance(part, Link) for part in line) for line in page.lines]
        tree[page.path] = Expected(front, page.body(tidy=True), has_link, page.newline)
    return tree


def reorganise(rng: random.Random, pages: list[Page], assets: list[File]) -> str:
    """Carry out a plan on the world, and return its text."""
    steps = [
        "# move FILE -> FILE             Moves or renames a page or other file.",
        "# move FOLDER/ -> FOLDER/       Moves everything below it. The new folder may exist already.",
        "# heading PAGE#ANCHOR -> TEXT   Gives that heading new text. Its level and any {#id} stay, and so does",
        "#                               the page's front matter.",
        "",
    ]

    def move(old: str, new: str) -> None:
        steps.append(f"move {old} -> {new}")
        for file in [*pages, *assets]:
            if file.path == old or (old.endswith("/") and file.path.startswith(old)):
                file.path = new + file.path.removeprefix(old)

    def rename(page: Page, heading: Heading, text: str, slug: str) -> None:
        steps.append(f"heading {page.path}#{page.anchor(heading)} -> {text}")
        heading.text, heading.slug = text, slug

    first, second, promoted, *others = rng.sample(pages[11:], 15)
    move("hr/", rng.choice(["people/", "company/people/"]))
    move("ops/runbooks/", "oncall/")
    move("ops/", "platform/ops/")
    move("img/rack layout.png", "platform/img/rack plan.png")
    steps.append("\n# These two were filed under each other's names.")
    here, there = first.path, second.path
    move(here, "swap.md")
    move(there, here)
    move("swap.md", there)
    steps.append("")
    move(promoted.path, "handbook/index.md")
    for index, page in enumerate(others):
        if index % 2:
            move(page.path, f"{rng.choice(['guides', 'dev/guides'])}/{page.title.split()[0].lower()}-{index}.md")
        text, slug = rng.choice(
            [("Before you start", "before-you-start"), ("Setup", "setup"), ("Why & how", "why--how")]
        )
        rename(page, page.headings[1 + index % 3], text, slug)
    move(
        "dev/guides/" if any(page.path.startswith("dev/guides/") for page in pages) else "dev/services/", "guides/dev/"
    )
    rename(pages[3], pages[3].headings[2], "Read this first", "read-this-first")
    return "\n".join(steps) + "\n"


def generate(out: Path, seed: int, stage: int, edge: bool) -> Truth:
    rng = random.Random(seed)
    pages, assets = build(rng, 30 if edge else 250)
    files = as_found(rng, pages, assets)
    tidied = snapshot(pages)
    broken = [
        (page.path, len(tidied[page.path].front) + number, *part.broken)
        for page in sorted(pages, key=lambda page: page.path)
        for number, line in enumerate(page.lines, 1)
        if isinstance(line, list)
        for part in line
        if isinstance(part, Link) and part.broken
    ]
    bookmarks = {address: page for page in pages for address in [page.address, *page.old_addresses]}
    origins = [asset.path for asset in assets]
    plan = reorganise(rng, pages, assets)
    live = {page.address for page in pages}
    redirects = sorted(f"{address} {page.address} 301" for address, page in bookmarks.items() if address not in live)

    if stage == 1:
        for path, content in files.items():
            write(out / path, content)
    else:
        write(out / "inputs/reorg.txt", plan)
    ends = {origin: asset.path for origin, asset in zip(origins, assets, strict=True)}
    return Truth(tidied, broken, snapshot(pages), ends, redirects)
