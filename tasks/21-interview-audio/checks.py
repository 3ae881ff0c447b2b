"""Compares listening copies with the truth: audio block by block, then subtitles and chapters."""

import html
import json
import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from masters import clock

from fixture import Expected
from kit import Case, check, edge_check, equal, expect, same_items, scenario

SUFFIXES = ("wav", "vtt", "json")


@dataclass
class Copy:
    expected: Expected
    wav: bytes
    vtt: str
    listing: str


def make_copies(case: Case, wanted: list[Expected], status: int = 0) -> list[Copy]:
    folder = f"copies-{wanted[0].group}"
    accessions = " ".join(each.accession for each in wanted)
    case.run(f"python tapecut.py --archive inputs --to {folder} {accessions}", status=status, timeout=180)
    made = [each for each in wanted if each.cues]
    same_items(case.files(folder), [f"{each.accession}.{kind}" for each in made for kind in SUFFIXES], "files written")
    stems = [(each, f"{folder}/{each.accession}") for each in made]
    return [Copy(each, case.read(f"{at}.wav"), case.text(f"{at}.vtt"), case.text(f"{at}.json")) for each, at in stems]


@scenario
def archive() -> Case:
    return Case()


def group(name: str) -> list[Copy]:
    return make_copies(archive(), [each for each in archive().truth if each.group == name])


@scenario
def plain() -> list[Copy]:
    return group("plain")


def chunks(data: bytes, what: str) -> Iterator[tuple[bytes, bytes]]:
    at = 0
    while at < len(data):
        name, size = struct.unpack_from("<4sI", data, at)
        expect(at + 8 + size <= len(data), f"{what}: expected {size} bytes in chunk {name!r}, got fewer")
        yield name, data[at + 8 : at + 8 + size]
        at += 8 + size + size % 2


def wav_chunks(copy: Copy) -> dict[bytes, bytes]:
    what = f"{copy.expected.accession}.wav"
    equal(struct.unpack_from("<4sI4s", copy.wav), (b"RIFF", len(copy.wav) - 8, b"WAVE"), f"{what} header")
    found = list(chunks(copy.wav[12:], what))
    names = [name for name, _ in found]
    equal([name for name in names if name not in (b"cue ", b"LIST")], [b"fmt ", b"data"], f"{what} chunks")
    expect(names.count(b"LIST") <= 1, f"{what}: expected one LIST chunk, got more")
    return dict(found)


def verify_audio(copy: Copy) -> None:
    expected, found, what = copy.expected, wav_chunks(copy), f"{copy.expected.accession}.wav"
    channels, rate, bits = expected.format
    frame = channels * bits // 8
    tag, *stated = struct.unpack_from("<HHIIHH", found[b"fmt "])
    equal(found[b"fmt "][24] if tag == 0xFFFE else tag, 1, f"{what} format tag")
    equal(stated, [channels, rate, rate * frame, frame, bits], f"{what} channels, rate, byte rate, frame size, bits")
    data, size = found[b"data"], frame * rate // 100
    equal(len(data) / size * 10, len(expected.checksums) * 10, f"{what} length in ms")
    for block, checksum in enumerate(expected.checksums):
        same = zlib.crc32(data[block * size : (block + 1) * size]) == checksum
        expect(same, f"{what}: expected the samples that the rules keep, got others at {clock(block)}")


def verify_subtitles(copy: Copy) -> None:
    what = f"{copy.expected.accession}.vtt"
    header, *cues = re.split(r"\n{2,}", copy.vtt.replace("\r\n", "\n").strip())
    equal(header, "WEBVTT", f"{what} header")
    for number, (got, cue) in enumerate(zip(cues, copy.expected.cues, strict=False), 1):
        voice = f"<v {cue.speaker}>" if cue.speaker else ""
        wanted = f"{clock(cue.start)} --> {clock(cue.end)}\n{voice}{cue.text}"
        equal(html.unescape(got.removesuffix("</v>")), wanted, f"{what} cue {number}")
    equal(len(cues), len(copy.expected.cues), f"{what} number of cues")


def verify_chapters(copy: Copy) -> None:
    expected, listing, found = copy.expected, json.loads(copy.listing), wav_chunks(copy)
    for name, value in expected.listing.items():
        equal(listing.get(name), value, f"{expected.accession}.json {name}")
    what = f"{expected.accession}.wav"
    expect(
        b"cue " in found and found.get(b"LIST", b"")[:4] == b"adtl", f"{what}: expected cue and adtl chunks, got none"
    )
    labels = {label[:4]: label[4:].rstrip(b"\0").decode() for _, label in chunks(found[b"LIST"][4:], what)}
    points = sorted((frame, labels.get(key)) for key, frame in struct.iter_unpack("<4s16xI", found[b"cue "][4:]))
    rate = expected.format[1]
    wanted = [(chapter["start_ms"] * rate // 1000, chapter["title"]) for chapter in expected.listing["chapters"]]
    equal(points, wanted, f"{what} cue points")
    equal(int.from_bytes(found[b"cue "][:4], "little"), len(wanted), f"{what} count of cue points")


def verify_all(copies: list[Copy]) -> None:
    for copy in copies:
        verify_audio(copy)
        verify_subtitles(copy)
        verify_chapters(copy)


@check
def audio() -> None:
    for copy in plain():
        verify_audio(copy)


@check
def subtitles() -> None:
    for copy in plain():
        verify_subtitles(copy)


@check
def chapters() -> None:
    for copy in plain():
        verify_chapters(copy)


@check
def consent() -> None:
    verify_all(group("restricted"))


@check
def video_calls() -> None:
    verify_all(group("remote"))


@edge_check
def nothing_left_of_a_chapter_or_interview() -> None:
    with Case(edge=True) as case:
        verify_all(make_copies(case, case.truth, status=4))
