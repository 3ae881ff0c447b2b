"""Interviews made of 10 ms blocks whose nature is known, and the listening copies that follow from that."""

import math
import random
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby, product

# Sample rates, bytes in a sample, channels, and the range of noise floors.
RECORDERS = {
    "finch": ([12000, 16000], 2, 1, (-46, -40)),
    "marlin": ([8000, 12000], 3, 2, (-58, -50)),
    "cassette": ([8000, 11000], 1, 1, (-30, -26)),
    "remote": ([8000, 12000], 2, 2, (-52, -47)),
}
INTERVIEWERS = ["Priya Nandra", "Callum Tate", "Zoë Whitlow"]
NARRATORS = ["Hilda Garside", "Renée Oddie", "Stanley Birkett", "Maud Illingworth", "Josef Kalina", "Edna Firth"]
JOBS = ["weaver", "overlooker", "mender", "dyer", "wages clerk"]
THINGS = ["whistle", "canteen", "dances", "boiler", "night shift", "looms", "outing", "café", "strike fund"]
PLACES = ["Low Mill", "Cragg Bottom", "the weir", "Holt & Sons", "Top Shed"]
QUESTIONS = ["What do you remember of {}?", "Could you tell me about {}?", "And who looked after {}?"]
ANSWERS = ["Well, I’ll never forget {}, not as long as I live.", "Mother always said: keep clear of {}."]
ANSWERS += ["We had £2 a week then, and it all went on {}."]
TITLES = ["Starting work", "The café years", "Wages, fines and fiddles", "The flood", "Closing down", "Wakes week"]
NAMES = [("Marsh", "Marshall"), ("Wood", "Woodhead"), ("Brook", "Brooksbank")]
CUES, CHAPTER_CUES = 24, 6
# A block is a sample from the interview's stock for each channel. The stock is laid out like this.
SILENCE, QUIET, SOFT, LOUD = 0, range(1, 9), range(9, 13), range(13, 21)

type Block = tuple[int, ...]


@dataclass(frozen=True)
class Cue:
    start: int
    end: int
    speaker: str
    text: str
    topic: str = ""
    """Words that are in no other cue."""


@dataclass
class Copy:
    blocks: list[Block]
    cues: list[Cue]
    chapters: list[tuple[int, str]]


@dataclass
class Consent:
    passages: list[tuple[Cue, Cue]] = field(default_factory=list)
    name: str = ""


class Interview:
    def __init__(self, rng: random.Random, accession: str, recorder: str, floor: int) -> None:
        self.rng, self.accession, self.recorder = rng, accession, recorder
        rates, self.width, self.channels, _ = RECORDERS[recorder]
        self.rate = rng.choice(rates)
        self.interviewer, self.narrator = rng.choice(INTERVIEWERS), rng.choice(NARRATORS)
        self.title = f"{self.narrator}, {rng.choice(JOBS)}"
        self.name, self._lookalike = rng.choice(NAMES)
        self.stock = self._stock(floor)
        self.blocks: list[Block] = []
        self.sound: list[bool] = []
        self.cues: list[Cue] = []
        self.spoken: list[Cue] = []
        self.take_starts = [0]
        self.chapters: list[tuple[int, str]] = []
        self.consent = Consent()
        self._converse()
        # On a call, the narrator joins after the first question and leaves before the last.
        self.present = range(40, len(self.blocks)), range(self.spoken[0].end, self.spoken[-1].start)
        if recorder == "remote":
            self.blocks = [
                tuple(index if at in there else SILENCE for index, there in zip(block, self.present, strict=True))
                for at, block in enumerate(self.blocks)
            ]

    def _stock(self, floor: int) -> list[list[int]]:
        rng, size, full = self.rng, self.rate // 100, 256**self.width // 2
        limit = full * 10 ** (floor / 20)
        hiss, soft = int(limit * 0.8), math.ceil(limit * 1.25)
        stock = [[0] * size, *([rng.randint(-hiss, hiss) for _ in range(size)] for _ in (*QUIET, *SOFT))]
        for index in SOFT:
            stock[index][rng.randrange(size)] = soft if index % 2 else -soft
        for index in LOUD:
            height, cycles = full * (1.2 if index == LOUD[0] else rng.uniform(0.15, 0.6)), rng.randint(1, 4)
            wave = (round(height * math.sin(2 * math.pi * cycles * at / size)) for at in range(size))
            stock.append([max(-full, min(full - 1, sample)) for sample in wave])
        return stock

    def _add(self, length: int, kind: range = QUIET, channel: int = 0) -> None:
        for _ in range(length):
            kinds = [kind if each == channel % self.channels else QUIET for each in range(self.channels)]
            self.blocks.append(tuple(map(self.rng.choice, kinds)))
        self.sound += [kind != QUIET and length > 2] * length

    def _speak(self, turn: int, topic: str, lead: int, tail: int) -> None:
        rng, asking = self.rng, turn % 3 == 0 or turn == CUES - 1
        start = len(self.blocks)
        self._add(lead)
        for _ in range(rng.randint(3, 6)):
            self._add(rng.randint(3, 15))
            self._add(rng.randint(15, 45), LOUD, not asking)
        self._add(rng.randint(3, 20), SOFT, not asking)
        self._add(tail)
        text = rng.choice(QUESTIONS if asking else ANSWERS).format(topic)
        asides = {
            2: f"Old {self.name} saw to it.",
            8: f"Ask {self._lookalike}.",
            19: f"It was {self.name.upper()}’s job.",
        }
        text += f" {asides[turn]}" if turn in asides else ""
        self.spoken.append(Cue(start, len(self.blocks), self.interviewer if asking else self.narrator, text, topic))
        self.cues.append(self.spoken[-1])

    def _converse(self) -> None:
        rng = self.rng
        topics = [f"the {thing} at {place}" for thing, place in rng.sample(list(product(THINGS, PLACES)), CUES)]
        titles = rng.sample(TITLES, CUES // CHAPTER_CUES)
        titles[1] = f"Working for Mr {self.name}"
        self._add(rng.choice([90, 260]))
        for turn, topic in enumerate(topics):
            if turn % CHAPTER_CUES == 0:
                # A cue sheet can only name every fourth block of a side.
                into_take = max(0, len(self.blocks) - self.take_starts[-1] - rng.randint(0, 20))
                self.chapters.append((self.take_starts[-1] + into_take // 4 * 4, titles[turn // CHAPTER_CUES]))
            self._speak(turn, topic, rng.choice([0, 5, 45]), 2 if turn == 14 else rng.choice([2, 10, 45]))
            if turn in (4, 14):
                # The kettle starts in the part of its pause that is kept, so that no cue shrinks to nothing.
                self._add(10 if turn == 14 else rng.choice([40, 170]))
                note = Cue(len(self.blocks), len(self.blocks) + 220, "", "[pause]" if turn == 4 else "[kettle boils]")
                self.cues.append(note)
                self._add(220)
                self.sound[note.start :] = [turn == 4] * 220
                self._add(10 if turn == 14 else 60)
            elif turn in (7, 16):
                self._add(110)
                if self.recorder != "remote" and (turn == 7 or self.recorder == "finch"):
                    self.take_starts.append(len(self.blocks))
                self._add(110)
            elif turn % 6 == 3:
                self._add(120)
                self._add([1, 2, 3, 2][turn // 6], LOUD)
                self._add(120)
            else:
                self._add(rng.choice([10, 30, 60, 100, 130, 140, 280]))

    def listening_copy(self) -> Copy:
        blocks, sound, name = list(self.blocks), list(self.sound), self.consent.name
        gone = {at for first, last in self.consent.passages for at in range(first.start, last.end)}

        def censor(text: str) -> str:
            words = ("".join(letters) for _, letters in groupby(text, str.isalpha))
            return "".join("[name removed]" if word.lower() == name.lower() else word for word in words)

        cues = [cue for cue in self.cues if cue.start not in gone]
        for cue in cues:
            if censor(cue.text) != cue.text:
                for at in range(cue.start, cue.end):
                    blocks[at], sound[at] = (SILENCE,) * self.channels, True
        left = [at for at in range(len(blocks)) if at not in gone]
        runs = [list(run) for _, run in groupby(left, sound.__getitem__)]
        kept = set(runs[0][-20:] + runs[-1][:20])
        for run in runs[1:-1]:
            kept.update(run if sound[run[0]] or len(run) <= 150 else run[:30] + run[-30:])
        moved = [0, *accumulate(at in kept for at in range(len(blocks)))]
        used = sorted({max(chapter for chapter in self.chapters if chapter[0] <= cue.start) for cue in cues})
        return Copy(
            [blocks[at] for at in sorted(kept)],
            [replace(cue, start=moved[cue.start], end=moved[cue.end], text=censor(cue.text)) for cue in cues],
            [(moved[mark] if index else 0, censor(title)) for index, (mark, title) in enumerate(used)],
        )

    def pcm(self, block: Block) -> bytes:
        samples = (sample for frame in zip(*(self.stock[index] for index in block), strict=True) for sample in frame)
        if self.width == 1:
            return bytes(sample + 128 for sample in samples)
        return b"".join(sample.to_bytes(self.width, "little", signed=True) for sample in samples)

    def render(self, blocks: list[Block]) -> list[bytes]:
        rendered = {block: self.pcm(block) for block in set(blocks)}
        return [rendered[block] for block in blocks]
