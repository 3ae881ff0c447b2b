"""A library of skills, and a host whose engine can call a scripted model."""

import json

from prime_context import Engine
from prime_context.wire.records import Assistant, System, User
from tests.prime_context.conversation import Host

MIGRATION = "Create and apply an Alembic migration when a database table or column changes."
FAILURE = "test_total FAILED\nAssertionError: 41 != 42\n[exit status 1]"
LESSON = {
    "name": "cut-release",
    "description": "Publish a new version.",
    "triggers": ["cut a release"],
    "instructions": "Run `make dist`, then tag.",
    "pattern": "Tagging first once published an empty wheel.",
}


def save_skill(library, name, description=MIGRATION, body=None, extra=""):
    path = library / "skills" / name / "SKILL.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"---\nname: {name}\ndescription: {description}\n{extra}---\n\n{body or f'Steps of {name}.'}\n")
    return path


def lesson(**changes):
    return f"Here it is:\n```json\n{json.dumps(LESSON | changes)}\n```"


def many_failures():
    """A log of over 64 KiB with more kinds of failure than a capsule holds."""
    names = [a + b + c for a in "bcdfg" for b in "aeiou" for c in "lmnpr"]
    return "".join("INFO ok\n" * 70 + f"ERROR module {name}: the table {name}s is missing\n" for name in names)


class Advised(Host):
    """`answer` is the model's reply to every side call, or a function that makes it. None leaves it without a model."""

    def __init__(self, folder, prompt="Fix the build.", answer=None, window=None, **config):
        self.folder, self.answer, self.window, self.asked = folder, answer, window, []
        self.library = folder / "library"
        super().__init__(folder / "home", {"libraryPath": str(self.library), **config})
        self.history = [System("You are a coding agent."), User(prompt)]

    def restart(self, **changes):
        ask = self.ask if self.answer is not None else None
        self.engine = Engine("chat", self.home, self.config | changes, cwd=self.folder, ask=ask)

    def ask(self, purpose, system, prompt, max_tokens, model):
        self.max_tokens = max_tokens
        self.asked.append((purpose, prompt, model))
        return self.answer() if callable(self.answer) else self.answer

    def view(self):
        return self.engine.view(self.history, window=self.window)

    def say(self, text):
        self.history += [Assistant("Done."), User(text)]
        return self.view()[-1].text

    def fill(self, tokens):
        self.history.append(Assistant("word" * tokens))

    @property
    def purposes(self):
        return [purpose for purpose, _, _ in self.asked]
