"""Proves that a task is sound. Each part yields what it saw, and complaints that name the file and the fix."""

import asyncio
import mmap
import shutil
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from pydantic import Field

from harness.tasks.contents import STATEMENT, digest_of, files_in
from harness.tasks.judgement import Judgement
from harness.tasks.kit.cases import hidden_seed
from harness.tasks.kit.judge import check_names, judge
from harness.tasks.kit.staging import ReadyTask
from harness.tasks.protocol import SEED, Finding
from prime_context.user_files import Strict, read_text, read_toml, validate

SEEDS = (SEED, SEED + 1, SEED + 2)
# Shorter texts turn up by chance.
SHORTEST_SECRET = 64
DUMP = """
find /workspace /tmp /dev/shm -type f -exec cat {} +
find /workspace -name .git -prune -exec git --git-dir={} cat-file --batch-all-objects --batch \\;
"""


class Edit(Strict):
    file: str
    old: str = Field(min_length=1)
    new: str


class Wrong(Strict):
    """A plausible mistake, as edits to the reference, and the check that has to catch it."""

    check: str
    mistake: str
    edits: list[Edit] = Field(min_length=1)


class WrongFile(Strict):
    wrong: list[Wrong] = []


def _complain(path: Path, text: str) -> Finding:
    return Finding(f"{path}: {text}", complaint=True)


async def _judge(
    ready: ReadyTask, overlay: Path | None, only: tuple[str, ...] = (), blind: bool = False, seed: int = SEED
) -> Judgement:
    async with ready.deliverables(overlay) as deliverables:
        return await judge(ready, deliverables, seed, only, blind)


async def fixture(ready: ReadyTask) -> AsyncIterator[Finding]:
    source, stages = ready.task.folder / "fixture.py", range(1, len(ready.task.settings.stages) + 1)
    visible, hidden = await ready.fixture(SEED), await ready.fixture(hidden_seed(SEED, edge=False))
    with tempfile.TemporaryDirectory() as scratch:
        await ready.generate(Path(scratch), SEED, edge=False, hash_seed=1)
        for stage in stages:
            first, again = visible.files(stage), Path(scratch, str(stage))
            if await asyncio.to_thread(digest_of, first) != await asyncio.to_thread(digest_of, again):
                fix = "draw only from random.Random(seed), sort sets, and keep the clock out"
                yield _complain(source, f"stage {stage} differs between two runs on one seed; {fix}")
    # Where a service holds the data, only the truth differs.
    same = (
        digest_of(visible.files(n)) == digest_of(hidden.files(n)) and visible.truth(n) == hidden.truth(n)
        for n in stages
    )
    if ready.task.settings.seeded and all(same):
        fix = "draw the data from the seed, or set `seeded = false` in task.toml"
        yield _complain(source, f"two seeds give the same fixture; {fix}")


async def reference(ready: ReadyTask) -> AsyncIterator[Finding]:
    solution = ready.task.folder / "solution"
    for seed in SEEDS if ready.task.settings.seeded else SEEDS[:1]:
        judgement = await _judge(ready, solution, seed=seed)
        for check in judgement.checks:
            if not check.passed:
                yield _complain(solution, f"fails `{check.name}` on seed {seed}: {check.detail}; mend it or checks.py")
        if not judgement.passed:
            return


async def untouched(ready: ReadyTask) -> AsyncIterator[Finding]:
    if (await _judge(ready, None)).passed:
        yield _complain(ready.task.folder / "checks.py", "an untouched workspace passes; check the work asked for")


async def copied(ready: ReadyTask) -> AsyncIterator[Finding]:
    if ready.task.settings.seeded and (await _judge(ready, ready.task.folder / "solution", blind=True)).passed:
        fix = "compare with `case.truth`, and make the truth depend on the seed"
        yield _complain(ready.task.folder / "checks.py", f"a copy of the visible answers passes; {fix}")


async def wrong(ready: ReadyTask) -> AsyncIterator[Finding]:
    source = ready.task.folder / "wrong.toml"
    mistakes = validate(WrongFile, read_toml(source), source).wrong if source.exists() else []
    names = await check_names(ready)
    for name in names:
        if all(mistake.check != name for mistake in mistakes):
            yield _complain(source, f'no wrong solution shows `{name}` failing; add a [[wrong]] with check = "{name}"')
    for mistake in mistakes:
        if mistake.check in names:
            yield await _try_mistake(ready, mistake, source)
        else:
            yield _complain(source, f"checks.py has no check `{mistake.check}`; choose from {', '.join(names)}")


async def _try_mistake(ready: ReadyTask, mistake: Wrong, source: Path) -> Finding:
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch).resolve()
        shutil.copytree(ready.task.folder / "solution", copy, symlinks=True, dirs_exist_ok=True)
        for edit in mistake.edits:
            path = (copy / edit.file).resolve()
            text = read_text(path) if path.is_relative_to(copy) and path.is_file() else ""
            if (count := text.count(edit.old)) != 1:
                found = f"is in solution/{edit.file} {count} times"
                return _complain(source, f"an `old` text for `{mistake.check}` {found}; make it match once")
            path.write_text(text.replace(edit.old, edit.new), "utf-8")
        judgement = await _judge(ready, copy, only=(mistake.check,))
    [check] = judgement.checks
    if check.passed:
        return _complain(
            source, f'`{check.name}` passes the mistake "{mistake.mistake}"; sharpen the check or its data'
        )
    if "SyntaxError" in check.detail or "NameError" in check.detail:
        return _complain(source, f"the mistake for `{check.name}` is a slip in the edit; mend it: {check.detail}")
    return Finding(f"{check.name}: {check.detail}")


async def secrecy(ready: ReadyTask) -> AsyncIterator[Finding]:
    """At each stage, search every byte that the agent can reach for what it must not see yet."""
    task, visible = ready.task, await ready.fixture(SEED)
    stages = range(1, len(task.settings.stages) + 1)
    code = [task.folder / name for name in ("checks.py", "fixture.py", "service.py") if (task.folder / name).exists()]
    secrets = {str(path): path.read_bytes() for path in (*code, *files_in(task.folder / "solution"))}
    # A file that the reference leaves as the fixture gave it is no secret.
    for path in files_in(task.folder / "solution"):
        given = (visible.files(stage) / path.relative_to(task.folder / "solution") for stage in stages)
        if any(file.is_file() and secrets[str(path)] == file.read_bytes() for file in given):
            del secrets[str(path)]
    # A fixture reads the run's copy of the code, whose line ends may differ.
    secrets |= {f"the text of {path}": (ready.code / path.name).read_bytes() for path in code}
    async with ready.workspace(visible) as workspace:
        for stage in stages:
            await workspace.advance(stage)
            later = {f"the message of stage {n}": task.messages[n - 1].encode() for n in stages[stage:]}
            with tempfile.TemporaryFile() as dump:
                await workspace.container.run(DUMP, dump, 300, most_output=2 * task.settings.limits.disk)
                dump.flush()
                with mmap.mmap(dump.fileno(), 0, access=mmap.ACCESS_READ) as reachable:
                    for what, secret in (secrets | later).items():
                        if len(secret) >= SHORTEST_SECRET and reachable.find(secret) >= 0:
                            fix = f"keep it out of {STATEMENT}, given/, what fixture.py writes and any git history"
                            yield _complain(task.folder, f"the agent can read {what} in stage {stage}; {fix}")
                            return


PROOFS = {
    "fixture": fixture,
    "reference": reference,
    "untouched": untouched,
    "copied": copied,
    "wrong": wrong,
    "secrecy": secrecy,
}
