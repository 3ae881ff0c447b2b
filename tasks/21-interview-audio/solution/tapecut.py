"""Makes listening copies of interviews. Times are counted in blocks of 10 ms."""

import argparse
import configparser
import csv
import html
import json
import re
import struct
import sys
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate, groupby
from pathlib import Path

CLICK, LONGEST_PAUSE, PAUSE_EDGE, END_MARGIN = 2, 150, 30, 20

type Row = dict[str, str]
type Marks = list[tuple[int, str]]


@dataclass(order=True)
class Cue:
    start: int
    end: int
    speaker: str
    text: str


@dataclass
class Recording:
    channels: int
    rate: int
    width: int
    data: bytearray = field(default_factory=bytearray)
    cues: list[Cue] = field(default_factory=list)
    marks: Marks = field(default_factory=list)

    @property
    def block_size(self) -> int:
        return self.rate // 100 * self.channels * self.width

    @property
    def length(self) -> int:
        return len(self.data) // self.block_size


def chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 0
    while at + 8 <= len(data):
        name, size = struct.unpack_from("<4sI", data, at)
        if name == b"data" and not size:
            size = len(data) - at - 8
        yield name, data[at + 8 : at + 8 + size]
        at += 8 + size + size % 2


def read_wav(path: Path) -> Recording:
    # Lists are told apart by their type.
    parts = {body[:4] if name == b"LIST" else name: body for name, body in chunks(path.read_bytes()[12:])}
    channels, rate, bits = struct.unpack_from("<2xHI6xH", parts[b"fmt "])
    labels = {body[:4]: body[4:].rstrip(b"\0").decode() for _, body in chunks(parts.get(b"adtl", b"")[4:])}
    points = struct.iter_unpack("<4s16xI", parts.get(b"cue ", b"")[4:])
    marks = [(frame * 100 // rate, labels[key]) for key, frame in points if key in labels]
    return Recording(channels, rate, bits // 8, bytearray(parts[b"data"]), marks=marks)


def blocks(seconds: str | float) -> int:
    return round(float(seconds) * 100)


def read_cues(path: Path, row: Row, origin: int) -> Iterator[Cue]:
    def time(stamp: str) -> int:
        return origin + sum(blocks(part) * 60**place for place, part in enumerate(reversed(stamp.split(":"))))

    people = {"".join(word[0] for word in row[role].split()): row[role] for role in ("interviewer", "narrator")}
    content, speaker = path.read_text("cp1252" if path.suffix == ".srt" else "utf-8"), ""
    for start, end, lines in re.findall(r"^(\S+) --> (\S+).*\n((?:.+\n?)+)", content, re.M):
        text = " ".join(lines.split())
        if voice := re.match(r"<v (.+?)>|([A-Z]+): ", text):
            speaker, text = voice[1] or people[voice[2]], text[voice.end() :]
        yield Cue(time(start.replace(",", ".")), time(end.replace(",", ".")), speaker, html.unescape(text))


def sheet_marks(path: Path, side: str) -> Marks:
    tracks = path.read_text("utf-8").split(f'FILE "{side}"')[1].split("\nFILE ")[0]
    found = re.findall(r'TITLE "(.*?)"\n.*?INDEX 01 (\d+):(\d+):(\d+)', tracks, re.S)
    return [(6000 * int(m) + 100 * int(s) + int(frames) * 4 // 3, title) for title, m, s, frames in found]


def read_takes(folder: Path, row: Row) -> Recording:
    takes = {folder / name.strip(): read_wav(folder / name.strip()) for name in row["takes"].split(";")}
    first = next(iter(takes.values()))
    whole = Recording(first.channels, first.rate, first.width)
    for path, take in takes.items():
        marks = sheet_marks(folder / "tape.cue", path.name) if row["recorder"] == "cassette" else take.marks
        whole.marks += [(whole.length + mark, title) for mark, title in marks]
        if row["recorder"] != "finch":
            whole.cues += read_cues(
                path.with_suffix(".srt" if row["recorder"] == "marlin" else ".vtt"), row, whole.length
            )
        whole.data += take.data
    if row["recorder"] == "finch":
        whole.cues += read_cues(folder / "transcript.vtt", row, 0)
    if row["recorder"] == "marlin":
        labels = (line.split("\t") for line in (folder / "labels.txt").read_text("utf-8").splitlines())
        whole.marks += [(blocks(start), title) for start, _, title in labels if not title.startswith("#")]
    return whole


def read_call(folder: Path, row: Row) -> Recording:
    call = json.loads((folder / row["takes"]).read_text("utf-8"))
    sides, cues = {}, []
    for track in call["tracks"]:
        audio, joined = read_wav(folder / track["audio"]), blocks(track["joined"])
        floats = array("f", audio.data)
        converted = {value: max(-32768, min(32767, round(value * 32768))) for value in set(floats)}
        sides[track["role"]] = array("h", [0] * (joined * audio.rate // 100) + [converted[value] for value in floats])
        for caption in map(json.loads, (folder / track["captions"]).read_text("utf-8").splitlines()):
            if caption["final"]:
                start = joined + caption["offset_ms"] // 10
                cues.append(Cue(start, start + caption["length_ms"] // 10, row[track["role"]], caption["text"]))
    stereo = array("h", bytes(4 * max(map(len, sides.values()))))
    for channel, role in enumerate(("interviewer", "narrator")):
        stereo[channel : 2 * len(sides[role]) : 2] = sides[role]
    marks = [(blocks(marker["at"]), marker["label"]) for marker in call["markers"] if marker["type"] == "chapter"]
    return Recording(2, audio.rate, 2, bytearray(stereo), sorted(cues), marks)


def find_sound(recording: Recording, floor: float) -> list[bool]:
    data, width = recording.data, recording.width
    if width == 1:
        data = data.translate(bytes(value ^ 128 for value in range(256)))
    # Widened to 32 bits, samples of every depth have one full scale.
    wide = bytearray(len(data) // width * 4)
    for byte in range(width):
        wide[4 - width + byte :: 4] = data[byte::width]
    samples, size, limit = array("i", wide), recording.block_size // width, 2**31 * 10 ** (floor / 20)
    pieces = (samples[at : at + size] for at in range(0, len(samples), size))
    sound: list[bool] = []
    for loud, run in groupby(max(piece) > limit or min(piece) < -limit for piece in pieces):
        length = len(list(run))
        sound += [loud and length > CLICK] * length
    return sound


def read_consent(archive: Path, accession: str) -> tuple[list[list[str]], list[str]]:
    """The quoted words of each passage to withdraw, and the names to remove."""
    forms = [text for path in archive.glob("consent/*.txt") if accession in (text := path.read_text("utf-8"))]
    form = max(forms, key=lambda text: datetime.strptime(text.split("Signed on")[1].strip(), "%d %B %Y"))
    passages, names = form.split("Names to remove:")
    return [re.findall('"(.+?)"', item) for item in passages.split("\n  - ")[1:]], re.findall("  - (.+)", names)


def censor(text: str, names: list[str]) -> str:
    for name in names:
        text = re.sub(rf"\b{re.escape(name)}\b", "[name removed]", text, flags=re.I)
    return text


def shorten(present: list[int], sound: list[bool]) -> list[int]:
    kept = []
    for loud, group in groupby(present, sound.__getitem__):
        run = list(group)
        if loud:
            kept += run
        elif run[0] == present[0]:
            kept += run[-END_MARGIN:]
        elif run[-1] == present[-1]:
            kept += run[:END_MARGIN]
        else:
            kept += run[:PAUSE_EDGE] + run[-PAUSE_EDGE:] if len(run) > LONGEST_PAUSE else run
    return kept


def cut(recording: Recording, floor: float, passages: list[list[str]], names: list[str]) -> Recording:
    sound, size = find_sound(recording, floor), recording.block_size
    withdrawn: set[int] = set()
    for quotes in passages:
        quoted = [cue for words in quotes for cue in recording.cues if words.lower() in cue.text.lower()]
        withdrawn.update(range(quoted[0].start, quoted[-1].end))
    cues = [cue for cue in recording.cues if cue.start not in withdrawn]
    for cue in cues:
        length, named = cue.end - cue.start, censor(cue.text, names) != cue.text
        if named:
            silence = b"\x80" if recording.width == 1 else b"\0"
            recording.data[cue.start * size : cue.end * size] = silence * (length * size)
        if named or cue.text == "[pause]":
            sound[cue.start : cue.end] = [True] * length
    kept = set(shorten([at for at in range(recording.length) if at not in withdrawn], sound))
    moved = [0, *accumulate(at in kept for at in range(recording.length))]

    copy = Recording(recording.channels, recording.rate, recording.width)
    copy.data = bytearray().join(recording.data[at * size : (at + 1) * size] for at in sorted(kept))
    copy.cues = [Cue(moved[cue.start], moved[cue.end], cue.speaker, censor(cue.text, names)) for cue in cues]
    for title, start, end in spans(sorted(recording.marks), recording.length):
        if any(start <= cue.start < end for cue in cues):
            copy.marks.append((moved[start] if copy.marks else 0, censor(title, names)))
    return copy


def spans(marks: Marks, length: int) -> list[tuple[str, int, int]]:
    ends = [start for start, _ in marks[1:]] + [length]
    return [(title, start, end) for (start, title), end in zip(marks, ends, strict=True)]


def chunk(name: bytes, body: bytes | bytearray) -> bytes:
    return name + struct.pack("<I", len(body)) + body + b"\0" * (len(body) % 2)


def wav_file(copy: Recording) -> bytes:
    frame = copy.channels * copy.width
    header = struct.pack("<HHIIHH", 1, copy.channels, copy.rate, copy.rate * frame, frame, copy.width * 8)
    points, labels = struct.pack("<I", len(copy.marks)), b"adtl"
    for key, (start, title) in enumerate(copy.marks, 1):
        offset = start * copy.rate // 100
        points += struct.pack("<II4sIII", key, offset, b"data", 0, 0, offset)
        labels += chunk(b"labl", struct.pack("<I", key) + title.encode() + b"\0")
    parts = chunk(b"fmt ", header), chunk(b"data", copy.data), chunk(b"cue ", points), chunk(b"LIST", labels)
    return chunk(b"RIFF", b"WAVE" + b"".join(parts))


def vtt_file(copy: Recording) -> str:
    def stamp(at: int) -> str:
        return f"{at // 360000:02}:{at // 6000 % 60:02}:{at // 100 % 60:02}.{at % 100:02}0"

    text = "WEBVTT\n"
    for cue in copy.cues:
        voice = "" if re.fullmatch(r"\[[^]]*\]", cue.text) else f"<v {cue.speaker}>"
        text += f"\n{stamp(cue.start)} --> {stamp(cue.end)}\n{voice}{html.escape(cue.text, quote=False)}\n"
    return text


def save(copy: Recording, row: Row, folder: Path) -> None:
    accession = row["accession"]
    chapters = [
        {"title": title, "start_ms": a * 10, "end_ms": b * 10} for title, a, b in spans(copy.marks, copy.length)
    ]
    listing = {"accession": accession, "title": row["title"], "duration_ms": copy.length * 10, "chapters": chapters}
    (folder / f"{accession}.wav").write_bytes(wav_file(copy))
    (folder / f"{accession}.vtt").write_text(vtt_file(copy), "utf-8")
    (folder / f"{accession}.json").write_text(json.dumps(listing, indent=2))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--archive", type=Path, required=True)
    parser.add_argument("--to", type=Path, required=True)
    parser.add_argument("accessions", nargs="+")
    arguments = parser.parse_args()
    archive, recorders = arguments.archive, configparser.ConfigParser()
    recorders.read(archive / "recorders.ini")
    with open(archive / "catalogue.csv", newline="", encoding="utf-8") as file:
        catalogue = {row["accession"]: row for row in csv.DictReader(file)}
    arguments.to.mkdir(parents=True, exist_ok=True)
    status = 0
    for accession in arguments.accessions:
        row = catalogue[accession]
        recording = (read_call if row["recorder"] == "remote" else read_takes)(archive / "masters" / accession, row)
        copy = cut(recording, recorders.getfloat(row["recorder"], "noise_floor"), *read_consent(archive, accession))
        if copy.cues:
            save(copy, row, arguments.to)
        else:
            print(f"{accession}: everything has been withdrawn", file=sys.stderr)
            status = 4
    return status


if __name__ == "__main__":
    sys.exit(main())
