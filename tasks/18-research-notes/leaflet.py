"""Renders notes as Leaflet's database."""

import json
import sqlite3
import zlib
from datetime import date

from collection import FOLDERS, OLD_TAGS, TAGS, Json, Note
from language import Language, Terms

BINNED_FOLDERS = ["Projects/Abandoned", "Projects/Abandoned/Pilot", "Projects/Abandoned/Pilot/Raw"]
SCHEMA = """
create table folders(id integer primary key, parent integer, name text, binned real);
create table notes(uid text primary key, folder integer, head integer, created real, binned real);
create table revisions(note text, number integer, title text, format text, body, primary key (note, number));
create table tags(id integer primary key, name text, merged_into integer);
create table note_tags(note text, tag integer);
"""
MARKDOWN = [
    "{text}. ",
    "{text}. ",
    "{text}.\n\n",
    "\n## {text}\n\n",
    "\n- **{text}**\n",
    "_{text}_; ~~{noise}~~ ",
    "[{text}](https://papers.example.org/{slug}). ",
    "{text}: ![{noise}](figures/{slug}.png)\n",
    "{text}.\n\n```r\nfit <- lm({slug})\n\nsummary(fit)\n```\n\n",
    "{text}. <!-- {noise}\ncheck -->\n",
]
BINNED_AT = 750000000.0


def sentences(language: Language, terms: Terms) -> list[str]:
    step = language.rng.randint(9, 16)
    return [language.sentence(terms[start : start + step]) for start in range(0, len(terms), step)]


def marked_up(language: Language, terms: Terms, patterns: list[str]) -> str:
    noise = language.noise()
    slug = noise.replace(" ", "_")
    return "".join(
        language.rng.choice(patterns).format(text=text, noise=noise, slug=slug) for text in sentences(language, terms)
    )


def blocks(language: Language, terms: Terms) -> str:
    rng = language.rng
    content: list[Json] = []
    for text in sentences(language, terms):
        cut, kind = rng.randrange(len(text)), rng.randrange(7)
        mark = {"type": "link", "href": "https://papers.example.org/soil"} if kind == 0 else {"type": "bold"}
        runs: list[Json] = [{"type": "text", "text": text[:cut], "marks": [mark]}, {"type": "text", "text": text[cut:]}]
        if kind == 1:
            runs.append({"type": "text", "text": f" {language.noise()}", "marks": [mark, {"type": "strike"}]})
        block: Json = {"type": "heading" if kind == 2 else "paragraph", "content": runs}
        if kind == 3 and content and content[-1]["type"] == "paragraph":
            content[-1]["content"] += [{"type": "line_break"}, *runs]
        else:
            content.append({"type": "list", "content": [{"type": "item", "content": [block]}]} if kind == 4 else block)
        if kind == 5:
            content.append({"type": "code_block", "content": [{"type": "text", "text": f"plot({language.noise()})"}]})
        if kind == 6:
            content.append({"type": "image", "alt": language.noise(), "src": "figure.png"})
    return json.dumps({"type": "doc", "content": content})


def clip(language: Language, terms: Terms) -> str:
    pieces, column, lines = [], 0, 0
    for word in (
        " ".join(f"{text}." for text in sentences(language, terms)).replace("fi", "ﬁ").replace("fl", "ﬂ").split()
    ):
        column += len(word) + 1
        if column < 60:
            pieces.append(f"{word} ")
            continue
        column, lines = 0, lines + 1
        if lines % 4 == 0:
            pieces.append(f"{word}\n\fJournal of Meadow Ecology 41, page {lines + 200}\n")
        else:
            pieces.append(f"{word[:3]}-\n{word[3:]} " if len(word) > 6 else f"{word}\n")
    return "".join(pieces)


def database(language: Language, notes: list[Note], binned: list[Note]) -> bytes:
    rng = language.rng
    db = sqlite3.connect(":memory:")
    db.executescript(SCHEMA)
    paths = FOLDERS + BINNED_FOLDERS
    folders = dict(zip(paths, rng.sample(range(1, 60), len(paths)), strict=True))
    for path, number in folders.items():
        parent, _, name = path.rpartition("/")
        row = (number, folders.get(parent), name, BINNED_AT if path == BINNED_FOLDERS[0] else None)
        db.execute("insert into folders values (?, ?, ?, ?)", row)
    numbers = iter(rng.sample(range(1, 60), 59))
    tags: dict[str, list[int]] = {tag: [] for tag in TAGS}
    for tag, trail in tags.items():
        for name in [tag, *OLD_TAGS.get(tag, [])]:
            number = next(numbers)
            db.execute(
                "insert into tags values (?, ?, ?)",
                (number, rng.choice([name, name.title()]), trail[-1] if trail else None),
            )
            trail.append(number)

    gone = {note.id for note in binned}
    for note in sorted(notes + binned, key=lambda note: note.created):
        form = rng.choice(["md", "md", "blocks", "clip"])
        if form == "md":
            body = marked_up(language, note.body, MARKDOWN)
        else:
            body = (blocks if form == "blocks" else clip)(language, note.body)
        revisions = [(note.title, form, zlib.compress(body.encode(), 1) if len(body) > 600 else body)]
        head = 1
        if rng.random() < 0.2:
            head = rng.randint(1, 2)
            revisions.insert(2 - head, ("Untitled", "md", language.noise()))
        db.executemany(
            "insert into revisions values (?, ?, ?, ?, ?)", [(note.id, n, *r) for n, r in enumerate(revisions, 1)]
        )
        created = (note.created - date(2001, 1, 1)).days * 86400 + rng.randrange(1, 86399) + 0.25
        when = BINNED_AT + 10**7 if note.id in gone and note.folder in FOLDERS else None
        db.execute("insert into notes values (?, ?, ?, ?, ?)", (note.id, folders[note.folder], head, created, when))
        for tag in note.tags:
            used = rng.sample(tags[tag], min(len(tags[tag]), rng.randint(1, 2)))
            db.executemany("insert into note_tags values (?, ?)", [(note.id, number) for number in used])
    db.commit()
    return db.serialize()
