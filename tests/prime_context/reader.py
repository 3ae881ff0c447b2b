"""Reads a view as its documentation says to, sharing no code with the engine."""

import json
import re
from itertools import groupby, pairwise

GAP = re.compile(r"\[(?:obs_\d+ )?L(\d+)(?:-(\d+))? (omitted|unchanged|repeated)")
POINTER = re.compile(
    r"\[(?:obs_\d+ )?L(?P<first>\d+)-(?P<last>\d+) (?:unchanged|repeated) from (?:(?P<letter>#\d+), (?!with|but))?"
    r"(?P<name>.*?)(?:, without (?P<dropped>\w+))?(?:, (?:with|(?P<other>but for leading)) (?P<added>\w+))?\]"
)
SHOWN = re.compile(r"L(\d+): (.*)")
NUMBER = re.compile(r" *(\d+)([→\t])")
GUTTERS = {None: re.compile(""), "numbers": re.compile(r" *(\d+)([→\t|:-]|$)"), "signs": re.compile("[-+ ]")}


def lines_of(text):
    return text.removesuffix("\n").split("\n")


def body_of(view):
    body = view.split("\n")
    if view.startswith("<prime_context_output"):
        assert body[-1] == "</prime_context_output>"
        return body[1:-1]
    return body


def rows(view):
    """For each line of the result, in order: how the view treats it, and its text if it is shown."""
    is_capsule = ' lines="' in view.partition("\n")[0]
    found = []
    for row in body_of(view):
        if gap := GAP.match(row):
            assert int(gap[1]) == len(found) + 1
            found += [(gap[3], None)] * (int(gap[2] or gap[1]) - len(found))
        elif shown := SHOWN.fullmatch(row):
            assert int(shown[1]) == len(found) + 1
            found.append(("shown", shown[2]))
        elif is_capsule:
            assert row.startswith(("[More ", "[JSON outline: ")), row
        else:
            found.append(("shown", row))
    return found


def unpadded(line):
    return line.lstrip(" ") if NUMBER.match(line) else line


def shown_lines(view):
    """The result's lines with their numbers and file names, and None for each that the view leaves out."""
    form, restored = view.partition("\n")[0], []
    for is_shown, group in groupby((text for _, text in rows(view)), lambda text: text is not None):
        lines = list(group)
        if is_shown and 'numbering="sparse"' in form:
            # A line without a number continues the one before, if a later number says that the listing goes on.
            numbered = [(at, match) for at, line in enumerate(lines) if (match := NUMBER.match(line))]
            for (start, first), (stop, last) in pairwise(numbered):
                if int(last[1]) - int(first[1]) == stop - start:
                    for at in range(start + 1, stop):
                        lines[at] = f"{int(first[1]) + at - start}{first[2]}{lines[at]}"
        if is_shown and 'filenames="once"' in form:
            for at in range(1, len(lines)):
                if bare := re.match(r"\d+([:-])", lines[at]):
                    lines[at] = re.match(r"(.+?\.[A-Za-z]\w*)([:-])\d+\2", lines[at - 1])[1] + bare[1] + lines[at]
        restored += lines
    return restored


def rebuild(view, archived):
    """The result's lines, taking from the archive only those that the view marks as left out."""
    return [unpadded(archived[at] if line is None else line) for at, line in enumerate(shown_lines(view))]


def bare(kind, line):
    gutter = line is not None and GUTTERS[kind].match(line)
    return line[gutter.end() :] if gutter else None


class Reader:
    """Follows the markers of one request, and has nothing else. Give it each call and result in turn."""

    def __init__(self):
        self.calls, self.results, self.ids = [], [], {}

    def read(self, call, text, is_view):
        """The result's lines. None stands for one that is said to be omitted."""
        self.calls.append(call)
        own = is_view and re.match(r'(?:<prime_context_output id="|\[)(obs_\d+)', text)
        lines = self._follow(text) if own else lines_of(text)
        self.results.append(lines)
        if own:
            self.ids[own[1]] = lines
        return lines

    def _follow(self, view):
        lines, letters = shown_lines(view), {}
        for pointer in filter(None, map(POINTER.fullmatch, body_of(view))):
            source = letters[pointer["name"]] if pointer["name"][0] == "#" else self._named(pointer["name"])
            letters[pointer["letter"]] = source
            start, stop = int(pointer["first"]) - 1, int(pointer["last"])
            lines[start:stop] = self._run(pointer, source, lines[start - 1], stop - start) if start else source
        return lines

    def _named(self, name):
        if name in self.ids:
            return self.ids[name]
        if name == "this call's last output":
            *earlier, this = ((call.name, call.arguments) for call in self.calls)
            return [lines for call, lines in zip(earlier, self.results, strict=True) if call == this][-1]
        if name == "the previous output":
            return self.results[-1]
        named = re.fullmatch(r"(your call|the output of)(?: `(.*?)(?:\.\.\.)?`, (\d+) back)?", name)
        back = int(named[3] or 0)
        call = self.calls[-1 - back]
        texts = [value for value in json.loads(call.arguments).values() if isinstance(value, str)]
        assert any(" ".join(said.split()).startswith(named[2] or "") for said in (texts[0], f"{call.name} {texts[0]}"))
        if named[1] == "the output of":
            return self.results[-back]
        return [line for text in texts if "\n" in text for line in (*lines_of(text), None)]

    def _run(self, pointer, source, before, count):
        """What follows the line before the marker. Each place where that stands must give the same lines."""
        added = pointer["added"]
        source = [bare(added if pointer["other"] else pointer["dropped"], line) for line in source]
        anchor = unpadded(bare(added, before))
        places = [at + 1 for at, line in enumerate(source) if line is not None and unpadded(line) == anchor]
        (run,) = {tuple(source[at : at + count]) for at in places}
        assert len(run) == count and None not in run
        gutter = GUTTERS[added].match(before)
        if added == "numbers":
            return [f"{number}{gutter[2]}{line}" for number, line in enumerate(run, int(gutter[1]) + 1)]
        return [gutter[0] + line for line in run]


def read_request(history, sent):
    """For each pair of a call and its result: the result, its view, and the lines that a reader makes of that."""
    reader = Reader()
    for reply, result, shown in zip(history[::2], history[1::2], sent[1::2], strict=True):
        view = shown.text.partition("\n\n<prime_context_anchor>")[0]
        yield result.text, view, reader.read(reply.calls[0], view, is_view=view != result.text)
