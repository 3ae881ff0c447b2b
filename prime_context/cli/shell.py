"""The `/pc` commands from a shell, where no conversation is running."""

import asyncio
import json
import os
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from prime_context import settings
from prime_context.advice import Advisor
from prime_context.archive.catalog import Conversation, conversations, read_archive
from prime_context.archive.journal import Archive, Header
from prime_context.commands.slash import clean_older
from prime_context.commands.status import doctor
from prime_context.engine import Engine
from prime_context.errors import BadInput
from prime_context.prompt import TOOL
from prime_context.views.outgoing import Ask
from prime_context.wire import chat
from prime_context.wire.forwarding import http_proxy_for
from prime_context.wire.records import Json

OPENAI_URL = "https://api.openai.com/v1"
OPENAI_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


def run(name: str, words: Sequence[str], conversation: str | None) -> str:
    home, cwd = settings.default_home(), Path.cwd().resolve()
    if name == "doctor" and not words and conversation is None and not _here(home, cwd):
        found = settings.load(home, cwd)
        return doctor(home, cwd, found, _advisor(home, cwd, found, None))
    return _engine(home, cwd, conversation).command(" ".join([name, *words]))


def cleanup(words: Sequence[str], age: str | None, conversation: str | None) -> str:
    if age is None:
        return run("cleanup", words, conversation)
    if words or conversation:
        raise BadInput("give either `current` or --older-than, which goes through all conversations")
    return clean_older(settings.default_home(), age)


def learn(argv: Sequence[str], model: str | None, base_url: str | None) -> str:
    """It belongs to no conversation, so the record of its call is not kept."""
    home, cwd = settings.default_home(), Path.cwd().resolve()
    with tempfile.TemporaryDirectory() as scratch:
        return _advisor(Path(scratch), cwd, settings.load(home, cwd), _ask(model, base_url)).learn(argv)


def listing(everywhere: bool) -> str:
    home = settings.default_home()
    found = conversations(home) if everywhere else _here(home, Path.cwd().resolve())
    rows = (f"{time.strftime('%Y-%m-%d %H:%M', time.localtime(c.used))}  {c.id}  {c.cwd}" for c in found)
    return "\n".join(rows) or "No conversations."


def trust(revoke: bool) -> str:
    home, cwd = settings.default_home(), Path.cwd().resolve()
    before = settings.load(home, cwd).config.model_dump()
    settings.set_trust(home, cwd, not revoke)
    after = settings.load(home, cwd).config.model_dump()
    now = "not trusted" if revoke else "trusted: from the next start, all its settings count and its skills are loaded"
    changes = (f"  {key} = {json.dumps(value)}" for key, value in after.items() if value != before[key])
    return "\n".join([f"{cwd} is {now}.", *changes])


def _advisor(home: Path, cwd: Path, found: settings.LoadedSettings, ask: Ask | None) -> Advisor:
    return Advisor(Archive(home, Header("shell", TOOL, "")), found.config, cwd, found.trusted, lambda: ask)


def _here(home: Path, cwd: Path) -> list[Conversation]:
    return [found for found in conversations(home) if found.cwd == str(cwd)]


def _engine(home: Path, cwd: Path, wanted: str | None) -> Engine:
    if wanted is None:
        here = _here(home, cwd)
        if not here:
            raise BadInput(f"no conversation has run in {cwd}; see `prime-context conversations --all`, and pass -c ID")
        # While a child works it is the latest, but the user means the conversation that started it.
        return Engine(next((found for found in here if not _is_child(home, found)), here[0]).id, home)
    if not any(found.id == wanted for found in conversations(home)):
        raise BadInput(f"there is no conversation {wanted[:80]!r}; see `prime-context conversations --all`")
    return Engine(wanted, home)


def _is_child(home: Path, found: Conversation) -> bool:
    notes = read_archive(home, found.id).notes["inherited"] if found.parent else []
    return any(note["as"] == "child" for note in notes)


def _ask(model: str | None, base_url: str | None) -> Ask:
    def ask(purpose: str, system: str, prompt: str, max_tokens: int, configured: str | None) -> str:
        if not (name := model or configured):
            raise BadInput("name a model with --model or the setting learningModel")
        messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
        body = {"model": name, "messages": messages, "max_completion_tokens": max_tokens}
        return asyncio.run(_complete(base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL, body))

    return ask


async def _complete(base_url: str, body: Json) -> str:
    """One Chat Completions call. The `openai` package would add 40 MB to an install of the engine alone."""
    import aiohttp

    headers = {header: value for header, name in OPENAI_HEADERS.items() if (value := os.environ.get(name))}
    if not (key := os.environ.get("OPENAI_API_KEY", "").strip()):
        raise BadInput("set OPENAI_API_KEY")
    headers["Authorization"], url = f"Bearer {key}", f"{base_url.rstrip('/')}/chat/completions"
    sending = aiohttp.request("POST", url, json=body, headers=headers, proxy=http_proxy_for(url), allow_redirects=False)
    async with asyncio.timeout(120), sending as response:
        if response.status != 200:
            raise BadInput(f"status {response.status}: {await response.text(errors='replace')}")
        return chat.read_reply(json.loads(await response.read())).message.text
