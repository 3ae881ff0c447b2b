"""What each recorder, and the people who work with it, leave in an interview's folder."""

import json
import struct
import textwrap
from dataclasses import dataclass, replace
from html import escape
from itertools import pairwise

from interviews import LOUD, Cue, Interview

type Files = dict[str, str | bytes]

PCM_GUID = bytes.fromhex("0100000000001000800000aa00389b71")


@dataclass
class Take:
    data: bytes
    cues: list[Cue]
    chapters: list[tuple[int, str]]


def takes(interview: Interview) -> list[Take]:
    """Times are from the start of each take."""
    blocks = interview.render(interview.blocks)
    return [
        Take(
            b"".join(blocks[start:end]),
            [shifted(cue, start) for cue in interview.cues if start <= cue.start < end],
            [(mark - start, title) for mark, title in interview.chapters if start <= mark < end],
        )
        for start, end in pairwise([*interview.take_starts, len(blocks)])
    ]


def shifted(cue: Cue, origin: int) -> Cue:
    return replace(cue, start=cue.start - origin, end=cue.end - origin)


def chunk(name: bytes, content: bytes) -> bytes:
    return name + struct.pack("<I", len(content)) + content + b"\0" * (len(content) % 2)


def riff(*chunks: bytes) -> bytes:
    return chunk(b"RIFF", b"WAVE" + b"".join(chunks))


def fmt(tag: int, channels: int, rate: int, width: int, extension: bytes = b"") -> bytes:
    frame = channels * width
    return chunk(b"fmt ", struct.pack("<HHIIHH", tag, channels, rate, rate * frame, frame, 8 * width) + extension)


def clock(blocks: int) -> str:
    return f"00:{blocks // 6000:02}:{blocks // 100 % 60:02}.{blocks % 100:02}0"


def voiced(cue: Cue, text: str) -> str:
    return (f"<v {cue.speaker}>" if cue.speaker else "") + escape(text)


def vtt(cues: list[Cue]) -> str:
    parts = ["WEBVTT - museum transcript", "NOTE\nChecked against the audio once.\nDialect left as spoken."]
    for number, cue in enumerate(cues, 1):
        settings = " align:start" if number % 4 == 0 else ""
        times = f"{clock(cue.start)[3:]} --> {clock(cue.end)[3:]}{settings}"
        parts.append(f"c{number}\n{times}\n{voiced(cue, textwrap.fill(cue.text, 42))}")
    return "\n\n".join(parts) + "\n"


def srt(cues: list[Cue]) -> bytes:
    parts, speaker = [], ""
    for number, cue in enumerate(cues, 1):
        text = cue.text
        if cue.speaker not in ("", speaker):
            speaker = cue.speaker
            text = f"{''.join(word[0] for word in speaker.split())}: {text}"
        times = f"{clock(cue.start)} --> {clock(cue.end)}".replace(".", ",")
        parts.append(f"{number}\n{times}\n{textwrap.fill(text, 38)}\n")
    return "\n".join(parts).replace("\n", "\r\n").encode("cp1252")


def finch(interview: Interview) -> tuple[list[str], Files]:
    # Its counter wraps round, and the first file is a false start.
    false_start, *names = ["FNCH0998.WAV", "FNCH0999.WAV", "FNCH0001.WAV", "FNCH0002.WAV"]
    header, parts = fmt(1, 1, interview.rate, 2), takes(interview)
    files: Files = {"transcript.vtt": vtt(interview.cues)}
    files[false_start] = riff(header, chunk(b"data", parts[0].data[: interview.rate * 2]))
    for name, take in zip(names, parts, strict=True):
        marks = list(enumerate([(interview.rng.randrange(900), ""), *take.chapters], 1))
        frames = [(key, mark * interview.rate // 100) for key, (mark, _) in marks]
        points = b"".join(struct.pack("<II4sIII", key, frame, b"data", 0, 0, frame) for key, frame in frames)
        labels = [chunk(b"labl", struct.pack("<I", key) + title.encode() + b"\0") for key, (_, title) in marks[:0:-1]]
        files[name] = riff(
            header,
            chunk(b"LIST", b"INFO" + chunk(b"ISFT", b"Finch F2 1.4\0")),
            chunk(b"data", take.data),
            chunk(b"cue ", struct.pack("<I", len(marks)) + points),
            chunk(b"LIST", b"adtl" + b"".join(labels)),
        )
    return names, files


def marlin(interview: Interview) -> tuple[list[str], Files]:
    names = ["T01.wav", "T02.wav"]
    labels = sorted([*interview.chapters, (interview.rng.randrange(5000), "# check hum here")])
    files: Files = {"labels.txt": "".join(f"{at / 100:.6f}\t{at / 100:.6f}\t{title}\n" for at, title in labels)}
    header = fmt(0xFFFE, 2, interview.rate, 3, struct.pack("<HHI", 22, 24, 3) + PCM_GUID)
    description = chunk(b"bext", interview.title.encode().ljust(602, b"\0") + b"A=PCM,W=24,M=stereo\r\n")
    for name, take in zip(names, takes(interview), strict=True):
        files[name] = riff(description, header, chunk(b"data", take.data))
        files[name.replace(".wav", ".srt")] = srt(take.cues)
    return names, files


def cassette(interview: Interview) -> tuple[list[str], Files]:
    def index(blocks: int) -> str:
        return f"{blocks // 6000:02}:{blocks // 100 % 60:02}:{blocks % 100 * 3 // 4:02}"

    names = ["side-a.wav", "side-b.wav"]
    files: Files = {}
    sheet, track = ["REM DATE 1986", f'TITLE "{interview.title}"'], 0
    for name, take in zip(names, takes(interview), strict=True):
        files[name] = b"RIFF\0\0\0\0WAVE" + fmt(1, 1, interview.rate, 1) + b"data\0\0\0\0" + take.data
        files[name.replace(".wav", ".vtt")] = vtt(take.cues)
        sheet.append(f'FILE "{name}" WAVE')
        for mark, title in take.chapters:
            track += 1
            sheet += [f"  TRACK {track:02} AUDIO", f'    TITLE "{title}"']
            sheet += [f"    INDEX 00 {index(max(0, mark - 200))}", f"    INDEX 01 {index(mark)}"]
    files["tape.cue"] = "\n".join([*sheet, ""])
    return names, files


def remote(interview: Interview) -> tuple[list[str], Files]:
    floats = [[sample / 32768 for sample in samples] for samples in interview.stock]
    # What is clipped in the recording was over full scale in the track.
    floats[LOUD[0]] = [value * 1.125 if abs(value) >= 32767 / 32768 else value for value in floats[LOUD[0]]]
    stock = [struct.pack(f"<{len(values)}f", *values) for values in floats]
    people = [
        ("interviewer", "Museum laptop", interview.interviewer, interview.present[0]),
        ("narrator", "iPad", interview.narrator, interview.present[1]),
    ]
    files: Files = {}
    tracks = []
    for channel, (role, shown, person, present) in enumerate(people):
        stem = interview.rng.randbytes(3).hex()
        data = b"".join(stock[interview.blocks[at][channel]] for at in present)
        frames = chunk(b"fact", struct.pack("<I", len(data) // 4))
        files[f"{stem}.wav"] = riff(fmt(3, 1, interview.rate, 4, b"\0\0"), frames, chunk(b"data", data))
        own = [shifted(cue, present[0]) for cue in interview.cues if (cue.speaker or interview.narrator) == person]
        captions = [
            {"offset_ms": cue.start * 10, "length_ms": (cue.end - cue.start) * 10, "final": final, "text": text}
            for cue in own
            for final, text in [(False, cue.text[:12]), (True, cue.text)]
        ]
        files[f"{stem}.jsonl"] = "".join(json.dumps(caption) + "\n" for caption in captions)
        track = {"role": role, "display_name": shown, "joined": present[0] / 100}
        tracks.append(track | {"audio": f"{stem}.wav", "captions": f"{stem}.jsonl"})
    markers = [{"at": mark / 100, "type": "chapter", "label": title} for mark, title in interview.chapters]
    markers.insert(1, {"at": 9.5, "type": "network", "label": "Connection unstable"})
    files["call.json"] = json.dumps({"tracks": tracks[::-1], "markers": markers}, indent=2)
    return ["call.json"], files


WRITERS = {"finch": finch, "marlin": marlin, "cassette": cassette, "remote": remote}
