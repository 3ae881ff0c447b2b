"""A knowledge base as a graph. Links point at objects, so they can be spelt for any layout without being parsed."""

import random
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import PurePosixPath

FOLDERS = ["ops", "ops/runbooks", "ops/runbooks/storage", "ops-archive", "dev", "dev/services", "hr", "security"]
VERBS = ["Restarting", "Upgrading", "Auditing", "Debugging", "Scaling", "Restoring", "Monitoring", "Retiring"]
THINGS = [
    ("the queue", "the-queue"),
    ("Postgres 15", "postgres-15"),
    ("DNS: a primer", "dns-a-primer"),
    ('the "legacy" keys', "the-legacy-keys"),
    ("Ada's dashboards", "adas-dashboards"),
    ("the café kiosk", "the-café-kiosk"),
]
PLACES = ["Dublin", "Osaka", "staging", "production", "Lagos", "the-lab"]
# Each heading with its anchor, written out so that the truth needs no slug function.
HEADINGS = {
    "Setup": "setup",
    "Roll back": "roll-back",
    "What's next?": "whats-next",
    "Q & A": "q--a",
    "The `--dry_run` flag": "the---dry_run-flag",
    "Step 2: verify (twice)": "step-2-verify-twice",
    "Limits in v2.1": "limits-in-v21",
}
TAGS = {
    "database": ["DB", "postgres", "sql"],
    "how-to": ["HowTo", "guide"],
    "networking": ["network", "DNS"],
    "on-call": ["oncall", "On Call"],
    "release": ["deploy", "CI/CD"],
    "security": ["infosec"],
    "policy": ["Policy"],
}
NAMES = ["Mina Okafor", "Jon Leclerc", "Zoë Adeyemi", "Ravi Thorne", "Petra Volkov", "Sam O'Hare", "Li Brandvold"]
PROSE = [
    "Check the dashboard before you begin.  ",
    "Ask in the channel if the alert [still] fires (it often does).",
    "The old copy at https://kb.example.com/ops/ is bookmarked by half the company.",
    "Owner: whoever is on call that week.",
    "[^1]: ../ops/index.md used to say otherwise.",
    "See [the vendor](https://docs.example.net/ops/index.md#setup) or [write](mailto:help@example.com).",
    "Not ours: [status](https://kb.example.com.example.net/ops/).",
    "#incident-room is the place to shout.",
    "\n---",
]
CODE = [
    "```bash\n# Setup\nif [[ -f /etc/ready ]]; then\n\techo '[done](/ops/)'   \nfi\n```",
    "~~~\n## Roll back\n```\n[[{title}]]\n[old]: {address}\n~~~",
    "````markdown\n```\n[example]({address})\n```\n# Q & A\n[[{title}|like this]]\n````",
    "1. Paste this:\n\n    ```\n    ![graph](./{name}) [[ $ok ]]\n    ```",
    "```text\n```python is how such a block starts\n[a](./{name})\n```",
    "The wiki wrote `[[{title}]]`, and Hugo ``[a `b`]({address})``.",
]


@dataclass(eq=False)
class Heading:
    level: int
    text: str
    slug: str
    explicit: str = ""


@dataclass(eq=False)
class File:
    path: str
    old_addresses: list[str] = field(default_factory=list)
    """A chain of redirects, oldest first."""

    @property
    def address(self) -> str:
        if not self.path.endswith(".md"):
            return "/" + self.path
        return "/" + (self.path.removesuffix("index.md") if self.path.endswith("index.md") else self.path[:-3] + "/")


@dataclass(eq=False)
class Link:
    typed: str
    """The whole of it as the author wrote it."""
    form: str = ""
    """Its house style, with `@` for the destination."""
    target: File | None = None
    heading: Heading | None = None
    broken: tuple[str, str] | None = None
    """The report's reason and target."""


@dataclass(eq=False)
class Page(File):
    title: str = ""
    owner: str = ""
    tags: list[str] = field(default_factory=list)
    updated: date | None = None
    draft: bool = False
    headings: list[Heading] = field(default_factory=list)
    lines: list[Heading | list[str | Link]] = field(default_factory=list)
    newline: str = "\n"

    def anchor(self, heading: Heading) -> str:
        earlier = self.headings[: self.headings.index(heading)]
        repeats = Counter(other.slug for other in earlier if not other.explicit)[heading.slug]
        return heading.explicit or heading.slug + (f"-{repeats}" if repeats else "")

    def path_to(self, target: File) -> str:
        return str(PurePosixPath(target.path).relative_to(PurePosixPath(self.path).parent, walk_up=True))

    def spell(self, link: Link) -> str:
        if not link.target:
            return link.typed
        path = "" if link.target is self else self.path_to(link.target).replace(" ", "%20")
        anchor = "#" + link.target.anchor(link.heading) if isinstance(link.target, Page) and link.heading else ""
        return link.form.replace("@", path + anchor)

    def body(self, *, tidy: bool) -> list[str]:
        def text(line: Heading | list[str | Link]) -> str:
            if isinstance(line, Heading):
                return f"{'#' * line.level} {line.text}" + (f" {{#{line.explicit}}}" if line.explicit else "")
            return "".join(part if isinstance(part, str) else self.spell(part) if tidy else part.typed for part in line)

        return [text(line) for line in self.lines]


def outline(rng: random.Random, count: int) -> list[Page]:
    topics = rng.sample([(verb, thing, place) for verb in VERBS for thing in THINGS for place in PLACES], count)
    pages = []
    for index, (verb, (thing, thing_slug), place) in enumerate(topics):
        folder = FOLDERS[index % len(FOLDERS)]
        slug = f"{verb}-{thing_slug}-in-{place}".lower()
        name = "index" if index < len(FOLDERS) else slug.replace("é", "e").replace("-the-", "-")
        page = Page(f"{folder}/{name}.md", title=f"{verb} {thing} in {place}", newline="\n" if index % 9 else "\r\n")
        page.headings = [Heading(1, page.title, slug)]
        for text in ["Setup", *rng.choices(list(HEADINGS), k=4), "Setup"]:
            page.headings.append(Heading(rng.choice([2, 3]), text, HEADINGS[text]))
        if index % 3 == 0:
            page.headings[2].explicit = rng.choice(["start-here", "sec_2"])
        page.old_addresses = [f"/{era}/{name}-{index}/" for era in ["wiki", "docs", "v2"][: index % 7 % 4]]
        pages.append(page)
    return pages


def working_link(rng: random.Random, page: Page, target: Page) -> Link:
    heading = rng.choice(target.headings) if target is page or rng.random() < 0.5 else None
    if rng.random() < 0.25:
        title = rng.choice([target.title, target.title.lower()])
        inside, label = title, rng.choice(["", "these notes"])
        if heading:
            heading = next(other for other in target.headings if other.text == heading.text)
            if "`" in heading.text:
                heading = target.headings[1]
            inside += "#" + rng.choice([heading.text, heading.text.lower()])
        return Link(f"[[{inside}{label and '|'}{label}]]", f"[{label or title}](@)", target, heading)
    address = rng.choice([target.address, *target.old_addresses])
    path = page.path_to(target)
    detour = "../" * page.path.count("/") + target.path
    spellings = [path, "./" + path, detour, address, address.rstrip("/"), "https://kb.example.com" + address]
    destination = rng.choice(spellings + [""] * 6 * (target is page)) + (
        "#" + target.anchor(heading) if heading else ""
    )
    form = rng.choice(["[this page](@)", "[the steps](@)", '[notes](@ "Read (all of) it")', "[`kbctl` usage](@)"])
    return Link(form.replace("@", destination), form, target, heading)


def broken_link(rng: random.Random, page: Page, target: Page) -> Link:
    reason, destination = rng.choice(
        [
            ("no-target", f"../drafts/plan-{rng.randrange(99)}.md#setup"),
            ("no-target", "/wiki/retired/"),
            ("no-target", "./img/lost.png"),
            ("no-target", "[[Ordering pizza"),
            ("no-anchor", f"[[{target.title}#Appendix"),
            ("no-anchor", f"{target.address}#setup-9"),
            ("no-anchor", f"{page.path_to(target)}#Setup"),
            ("no-anchor", "#summary"),
        ]
    )
    if destination.startswith("[["):
        return Link(destination + rng.choice(["]]", "|here]]"]), broken=(reason, destination[2:]))
    return Link(f"[this]({destination})", broken=(reason, destination))


def picture(rng: random.Random, page: Page, asset: File) -> Link:
    path = rng.choice([page.path_to(asset), "./" + page.path_to(asset), asset.address])
    return Link(f"![diagram]({rng.choice([f'<{path}>', path.replace(' ', '%20')])})", "![diagram](@)", asset)


def compose(rng: random.Random, page: Page, pages: list[Page], assets: list[File]) -> None:
    def link() -> Link:
        target = page if rng.random() < 0.1 else rng.choice(pages)
        return (broken_link if rng.random() < 0.04 else working_link)(rng, page, target)

    def plain(text: str) -> None:
        page.lines += [[line] for line in text.split("\n")]

    other = rng.choice([one for one in pages if one is not page])
    for heading in page.headings:
        page.lines += [heading, [""]]
        plain(rng.choice(PROSE) + "\n")
        sentences: list[list[str | Link]] = [
            ["Start with ", link(), "."],
            ["- Compare ", link(), " (or ", link(), ")."],
            ["    then read ", link()],
            ["Run `make check`, read ", link(), ", and never type `[x](/ops/)`."],
            ["> ", picture(rng, page, rng.choice(assets))],
            ["[", picture(rng, page, assets[0]), Link(f"]({other.address})", "](@)", other)],
        ]
        sentence = rng.choice(sentences)
        if sentence is sentences[2]:
            plain("- First:\n")
        page.lines += [sentence, [""]]
        if rng.random() < 0.45:
            name = PurePosixPath(page.path).name
            plain(rng.choice(CODE).format(title=other.title, address=other.address, name=name) + "\n")
    form = rng.choice(["[more]: @", '[more]: @ "Further reading"'])
    plain("There is [more][more].\n")
    page.lines.append([Link(form.replace("@", other.address), form, other)])
    if rng.random() < 0.9:
        plain("")


def build(rng: random.Random, count: int) -> tuple[list[Page], list[File]]:
    pages = outline(rng, count)
    assets = [File(path) for path in ("img/rack layout.png", "ops/runbooks/img/failover.png", "hr/forms/org chart.svg")]
    for page in pages:
        page.tags = sorted(rng.sample(list(TAGS), rng.randint(0, 3)))
        page.updated = date(2021, 1, 1) + timedelta(rng.randrange(1400)) if rng.random() < 0.9 else None
        page.draft = rng.random() < 0.15
        compose(rng, page, pages, assets)
    return pages, assets
