"""`pcbench doctor`: whether a run could start on this machine and, if not, what to do. It calls no provider."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harness.cache import cache_area, cache_dir
from harness.errors import BadInput, Fault
from harness.gateway.endpoints import PROVIDERS, key_variable, provider_key
from harness.run.schedule import LEAST_FREE
from harness.sandbox.choose import open_sandbox
from harness.sandbox.spec import Spec
from prime_context.errors import plain

COMFORTABLE = 2 * 2**30
"""Free bytes for the runtime, the fixtures and a run of all the built-in tasks."""
PROBE = "python -c 'import sqlite3, platform; print(platform.python_version())' && tar --version >/dev/null"


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "warning", "problem"]
    subject: str
    text: str


async def doctor() -> bool:
    findings = [
        _disk("cache", cache_dir(), "set PCBENCH_CACHE to another folder"),
        _disk("runs", Path.cwd() / "runs", "give --out another folder"),
    ]
    if findings[0].level == "problem":
        findings.append(Finding("note", "sandbox", "not tried, as it needs the cache"))
    else:
        findings += await _sandboxes()
    findings += _keys()
    for finding in findings:
        print(plain(f"{finding.level:8} {finding.subject:11} {' '.join(finding.text.splitlines())}"))
    well = all(finding.level != "problem" for finding in findings)
    print("\nReady. Try: pcbench run --tasks 1" if well else "\nMend each problem, then run pcbench doctor again.")
    return well


def _disk(subject: str, folder: Path, otherwise: str) -> Finding:
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    try:
        with tempfile.TemporaryFile(dir=nearest):
            free = shutil.disk_usage(nearest).free
    except OSError as error:
        return Finding("problem", subject, f"cannot write in {nearest} ({error.strerror}); {otherwise}")
    room = f"{free / 2**30:,.1f} GiB free for {folder}"
    if free >= COMFORTABLE:
        return Finding("ok", subject, room)
    advice = f"only {room}; free {COMFORTABLE // 2**30} GiB for a full run, or {otherwise}"
    return Finding("problem" if free < LEAST_FREE else "warning", subject, advice)


async def _sandboxes() -> list[Finding]:
    """In the order in which `--sandbox auto` tries them. One is enough."""
    findings, runtime = [], None
    for name in ("docker", "bubblewrap"):
        try:
            sandbox = await open_sandbox(name)
        except (BadInput, Fault, OSError) as reason:
            findings.append(Finding("note", name, str(reason)))
            continue
        try:
            async with sandbox.start(Spec(sandbox.base)) as container:
                ended, said = await container.capture(PROBE)
            if ended.status:
                raise Fault(" ".join(said.split())[-200:])
        except Fault as fault:
            # `auto` would take a daemon that answers, however it then fails.
            remedy = f"delete {cache_area('runtimes', 0o755)} to have the runtime built again"
            if name == "docker":
                remedy = f"use --sandbox bubblewrap, or run `docker rmi {sandbox.base.location}` and {remedy}"
            findings.append(Finding("problem", name, f"{fault}; {remedy}"))
            continue
        findings.append(Finding("ok", name, "runs containers" + ("" if runtime else "; --sandbox auto takes it")))
        packages = f"{len(sandbox.base.packages)} packages for {sandbox.backend.platform}"
        runtime = runtime or Finding("ok", "runtime", f"Python {said.strip()}, {packages}")
    return [*findings, runtime or Finding("problem", "sandbox", "neither back end works; mend one of the two above")]


def _keys() -> Iterator[Finding]:
    unset = []
    for provider in PROVIDERS:
        if not os.environ.get(variable := key_variable(provider), "").strip():
            unset.append(variable)
            continue
        try:
            provider_key(provider)
        except BadInput as reason:
            yield Finding("problem", "keys", str(reason))
        else:
            yield Finding("ok", "keys", f"{variable} is set; it was not tried")
    if unset:
        yield Finding("note", "keys", f"not set: {', '.join(unset)}; only a live --model needs its provider's")
