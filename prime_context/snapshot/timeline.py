"""Every history that a conversation has had, as a tree of messages with the snapshot at each. Kept in the journal."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from prime_context.archive.journal import Archive
from prime_context.archive.output import encode, encoded_blocks
from prime_context.snapshot.state import Snapshot
from prime_context.wire.records import Assistant, Json, Message, System, ToolResult, User

NOTE = "task"


def digest(head: str, text: str) -> str:
    """The two are not joined, since `text` may be huge."""
    hasher = hashlib.sha256(encode(head))
    for block in encoded_blocks(text):
        hasher.update(block)
    return hasher.hexdigest()[:16]


def _mark(message: Message) -> str:
    match message:
        case System():
            # Hosts put the date and the like in it, which does not make another history.
            return ""
        case User():
            return digest("u", message.text)
        case Assistant():
            calls = [(call.id, call.name, call.arguments) for call in message.calls]
            return "A" + digest(json.dumps(calls), message.text)[1:]
        case ToolResult():
            return digest(json.dumps([message.call_id, message.is_error]), message.text)


def _chain(key: str, mark: str) -> str:
    return digest(key, mark) if mark else key


class Names:
    """Names the messages of the latest request. Only what differs from the request before is hashed."""

    def __init__(self) -> None:
        self.marks: list[str] = []
        """A digest of each message alone. It is empty for a system message, and starts with A for the model's."""
        self.keys: list[str] = []
        """A digest of each message with everything before it. A system message has the key before it."""
        self.unchanged = 0
        """How many messages at the start are the same as in the previous request."""
        self._messages: Sequence[Message] = ()

    def read(self, messages: Sequence[Message]) -> None:
        pairs = enumerate(zip(messages, self._messages, strict=False))
        differing = (at for at, (a, b) in pairs if a is not b and a != b and not self._both_system(at, a))
        self.unchanged = same = next(differing, min(len(messages), len(self._messages)))
        self.marks, self.keys, self._messages = self.marks[:same], self.keys[:same], list(messages)
        for message in messages[same:]:
            self.marks.append(_mark(message))
            self.keys.append(_chain(self.keys[-1] if self.keys else "", self.marks[-1]))

    def _both_system(self, at: int, message: Message) -> bool:
        return isinstance(message, System) and not self.marks[at]


@dataclass(slots=True, eq=False)
class Node:
    key: str
    mark: str
    before: "Node | None"
    """Where its snapshot comes from: the message before it, or for a summary the last one that it stands for."""
    facts: list[Json]
    snapshot: Snapshot
    result: int = 0
    """The number of its observation."""
    answered: bool = False
    """Whether the model has spoken on the way here."""
    continued: bool = False

    def path(self) -> Iterator["Node"]:
        """From here back to the start, through compactions."""
        node: Node | None = self
        while node and node.key:
            yield node
            node = node.before


class Timeline:
    """Changes only by reading the journal, so that every process and every restart sees the same."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._taken = 0
        self.root = Node("", "", None, [], Snapshot())
        self.nodes = {"": self.root}
        self.head = self.root
        """The end of the latest request."""
        self.trunk = self.root
        """The same, leaving out a host's side requests, such as for a title."""
        self.branch: str | None = None
        self.summarised = False
        """Whether the host has asked for a summary since the last step."""
        self.rebuilds: Counter[str] = Counter()
        self.edits: dict[str, list[Json]] = {}
        """What commands have changed since the request that ended at each key. The next message takes them over."""

    @property
    def snapshot(self) -> Snapshot:
        return self.head.snapshot.after(self.edits.get(self.head.key, ()))

    def catch_up(self) -> "Timeline":
        notes = self._archive.notes[NOTE]
        for note in notes[self._taken :]:
            if "edit" in note:
                self.edits.setdefault(self.head.key, []).extend(note["edit"])
            elif "summarised" in note:
                self.summarised = note["summarised"]
            # If a damaged line of the journal was skipped, so are the steps that build on it.
            elif note["base"] in self.nodes:
                self._take_step(note)
        self._taken = len(notes)
        return self

    def _take_step(self, step: Json) -> None:
        node, key = self.nodes[step["base"]], step["after"]
        for mark, result, facts in step["messages"]:
            node.continued = True
            self.rebuilds.update(fact["rebuilt"] for fact in facts if "rebuilt" in fact)
            key, answered = _chain(key, mark), node.answered or mark.startswith("A")
            node = self.nodes[key] = Node(key, mark, node, facts, node.snapshot.after(facts), result, answered)
        self.edits.pop(step["edits"], None)
        self.head, self.branch, self.summarised = node, step["branch"], False
        if node.answered:
            self.trunk = node

    def known(self, keys: Sequence[str]) -> tuple[int, Node]:
        """How many messages at the start of a request are on record, and the last of them."""
        count = next((at + 1 for at in reversed(range(len(keys))) if keys[at] in self.nodes), 0)
        return count, self.nodes[keys[count - 1]] if count else self.root

    def edit(self, facts: list[Json]) -> None:
        """This and the methods below need the archive's lock."""
        self._archive.note(NOTE, {"edit": facts})
        self.catch_up()

    def set_summarised(self, summarised: bool) -> None:
        self._archive.note(NOTE, {"summarised": summarised})
        self.catch_up()

    def step(
        self,
        base: Node,
        branch: str | None,
        messages: Sequence[tuple[str, int, list[Json]]] = (),
        after: str = "",
        edits: str | None = None,
    ) -> None:
        """Record a move to `base`, followed by the messages after the key `after`, each as mark, result and facts."""
        note = {"base": base.key, "after": after, "messages": messages, "edits": edits, "branch": branch}
        self._archive.note(NOTE, note)
        self.catch_up()
