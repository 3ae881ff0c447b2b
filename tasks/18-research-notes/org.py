"""Renders notes as a zip of Org files."""

import io
import zipfile

from collection import OLD_TAGS, ORG_FOLDERS, Note
from language import Language
from leaflet import marked_up

FILE_TAGS = {"Org/sites/fen": "wetland", "Org/lab": "methods"}
KEYWORDS = [["TODO", "DONE"], ["NEXT", "WAITING", "DONE"]]
PROSE = [
    "{text}.\n",
    "{text}.\n\n",
    "** {text}\n",
    "*{text}*\n",
    "- [[https://papers.example.org/{slug}][{text}]]\n",
    "{text} [[file:figures/{slug}.png]]\n",
    "{text}.\n# {noise}\n",
    "#+begin_quote\n{text}.\n#+end_quote\n",
    "{text}:\n#+BEGIN_SRC R\nfit <- lm({slug})\n#+END_SRC\n",
    "{text}:\n  #+begin_src python\n  print({slug})\n  #+end_src\n",
]


def entry(language: Language, note: Note, keywords: list[str], archived: bool, moved: str | None) -> str:
    rng = language.rng
    tags = [
        rng.choice([tag, tag.title(), *OLD_TAGS.get(tag, [])]) for tag in note.tags if tag != FILE_TAGS.get(note.folder)
    ]
    tags += ["ARCHIVE"] * archived
    heading = ["*", rng.choice(["", "", *keywords]), rng.choice(["", "", "", "[#A]", "[#C]"]), note.title]
    lines = [" ".join(filter(None, heading)) + (f"    :{':'.join(tags)}:" if tags else "")]
    if rng.random() < 0.1:
        lines.append(f"{rng.choice(['SCHEDULED', 'DEADLINE'])}: <2025-03-04 Tue>")
    lines += [":PROPERTIES:", f":ID:       {note.id}", f":CREATED:  [{note.created:%Y-%m-%d %a} 10:15]"]
    lines += [f":LEAFLET:  {moved}", ":END:"] if moved else [":END:"]
    if rng.random() < 0.15:
        lines += [":LOGBOOK:", "CLOCK: [2025-01-06 Mon 09:00]--[2025-01-06 Mon 10:30] =>  1:30", ":END:"]
    indent = " " * 2 * (len(note.body) % 2)
    return f"\n{indent}".join(lines) + "\n" + marked_up(language, note.body, PROSE)


def archive(language: Language, notes: list[Note], archived: list[Note], moved: dict[str, str]) -> bytes:
    gone = {note.id for note in archived}
    files = {}
    for turn, folder in enumerate(ORG_FOLDERS):
        keywords = KEYWORDS[turn % 2]
        head = f"#+TITLE: Notes\n#+{'todo' if turn == 3 else 'TODO'}: {' '.join(keywords[:-1])} | {keywords[-1]}\n"
        if folder in FILE_TAGS:
            head += f"#+{'filetags' if turn else 'FILETAGS'}: :{FILE_TAGS[folder]}:\n"
        own = sorted((note for note in notes + archived if note.folder == folder), key=lambda note: note.created)
        entries = "".join(entry(language, note, keywords, note.id in gone, moved.get(note.id)) for note in own)
        files[f"{folder.removeprefix('Org/')}.org"] = f"{head}\nNewest at the bottom.\n\n{entries}"
    files["lab.org~"] = "* Scratch\n:PROPERTIES:\n:ID: 0000beef\n:CREATED: [2021-02-03 Wed]\n:END:\nSoil cores.\n"
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as bundle:
        for name, text in files.items():
            bundle.writestr(zipfile.ZipInfo(name, (2025, 3, 1, 0, 0, 0)), text, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
