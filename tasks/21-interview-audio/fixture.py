"""Writes the archive. The truth has a checksum for each block of each listening copy."""

import random
import zlib
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from interviews import RECORDERS, Consent, Cue, Interview
from masters import WRITERS, clock, voiced

from kit import write, write_csv, write_json

# Which spoken cues are withdrawn, first to last. A chapter has six.
USUAL_PASSAGES = [(5, 6), (13, 13), (20, 21)]
EDGE_PASSAGES = {"finch": [(0, 6), (18, 23)], "marlin": [(0, 23)], "cassette": [(11, 17)]}


@dataclass
class Expected:
    accession: str
    group: str
    """`plain`, `restricted` or `remote`."""
    format: tuple[int, int, int]
    """Channels, sample rate and bits."""
    checksums: list[int]
    cues: list[Cue]
    listing: dict[str, Any]


def expected(interview: Interview) -> Expected:
    copy = interview.listening_copy()
    ends = [start for start, _ in copy.chapters[1:]] + [len(copy.blocks)]
    chapters = [
        {"title": title, "start_ms": start * 10, "end_ms": end * 10}
        for (start, title), end in zip(copy.chapters, ends, strict=False)
    ]
    listing = {"accession": interview.accession, "title": interview.title, "duration_ms": len(copy.blocks) * 10}
    return Expected(
        interview.accession,
        "remote" if interview.recorder == "remote" else "restricted" if interview.consent.passages else "plain",
        (interview.channels, interview.rate, interview.width * 8),
        [zlib.crc32(block) for block in interview.render(copy.blocks)],
        copy.cues,
        listing | {"chapters": chapters},
    )


def form(interview: Interview, consent: Consent, signed: date) -> str:
    passages = [
        f'  - the bit about "{first.topic.lower()}"'
        if first == last
        else f'  - from "{first.topic}"\n    up to and including "{last.topic.lower()}"'
        for first, last in consent.passages
    ]
    lines = ["CRAGG VALLEY MUSEUM: CONSENT TO PUBLIC LISTENING", "", f"Narrator:  {interview.narrator}"]
    lines += [f"Accession: {interview.accession}", "", "Passages to withdraw:", *(passages or ["  none"]), ""]
    lines += ["Names to remove:", f"  - {consent.name}" if consent.name else "  none", ""]
    return "\n".join([*lines, f"Signed on {signed.day} {signed:%B %Y}", ""])


def write_forms(folder: Path, interviews: list[Interview], rng: random.Random) -> None:
    forms = []
    for turn, interview in enumerate(interviews):
        signed = date(2025, 1, 1) + timedelta(rng.randrange(200))
        forms.append(form(interview, interview.consent, signed))
        if turn % 3 == 0:
            second_thoughts = Consent([(interview.spoken[9], interview.spoken[10])], interview.name)
            forms.append(form(interview, second_thoughts, signed - timedelta(rng.randint(20, 90))))
    rng.shuffle(forms)
    for number, text in enumerate(forms, 1):
        write(folder / f"form-{number:02}.txt", text)


def generate(out: Path, seed: int, stage: int, edge: bool) -> list[Expected]:
    rng, inputs = random.Random(seed), out / "inputs"
    floors = {name: rng.randint(*recorder[3]) for name, recorder in RECORDERS.items()}
    recorders = list(EDGE_PASSAGES) if edge else [name for name in RECORDERS for _ in range(2)]
    interviews = []
    for turn, (recorder, number) in enumerate(zip(recorders, rng.sample(range(1, 400), 8), strict=False)):
        interview = Interview(random.Random(f"{seed} {turn}"), f"OH-2024-{number:03}", recorder, floors[recorder])
        if edge or turn % 2:
            passages = EDGE_PASSAGES[recorder] if edge else USUAL_PASSAGES
            spoken = interview.spoken
            interview.consent = Consent([(spoken[first], spoken[last]) for first, last in passages], interview.name)
        if stage == 2 or recorder != "remote":
            interviews.append(interview)

    rows = []
    for interview in interviews:
        takes, files = WRITERS[interview.recorder](interview)
        people = interview.interviewer, interview.narrator
        rows.append((interview.accession, interview.title, *people, interview.recorder, "; ".join(takes)))
        if stage == 1 or interview.recorder == "remote":
            for name, content in files.items():
                write(inputs / "masters" / interview.accession / name, content)
    header = ["accession", "title", "interviewer", "narrator", "recorder", "takes"]
    write_csv(inputs / "catalogue.csv", header, sorted(rows))
    known = [name for name in RECORDERS if stage == 2 or name != "remote"]
    write(inputs / "recorders.ini", "\n".join(f"[{name}]\nnoise_floor = {floors[name]}\n" for name in known))

    truth = [expected(interview) for interview in interviews]
    if stage == 1:
        example = truth[0]
        cues = (f"\n{clock(cue.start)} --> {clock(cue.end)}\n{voiced(cue, cue.text)}\n" for cue in example.cues)
        write(inputs / f"example/{example.accession}.vtt", "WEBVTT\n" + "".join(cues))
        write_json(inputs / f"example/{example.accession}.json", example.listing)
    else:
        write(inputs / "REMOTE.md", Path(__file__).with_name("remote.md").read_text())
        write_forms(inputs / "consent", interviews, rng)
    return truth
