"""Puts an arm's `[files]` into a container for as long as its agent runs.

What they replace is kept on the host and then put back, so they are in no patch and nothing that is judged.
"""

import asyncio
import contextlib
import io
import tarfile
import tempfile
from collections.abc import AsyncIterator
from pathlib import PurePosixPath
from shlex import join
from typing import IO

from arms.protocols import NotApplied
from arms.variant.files import HOME, Files
from harness.sandbox.container import Container, TransferError
from harness.sandbox.files import MODIFIED, SECONDS

_REPLACE = 'rm -rf -- "$@"; tar -x --numeric-owner'
# So that `git status` shows the agent no change to ask about, commit or undo.
_HIDE = """
exclude=$(git rev-parse --git-path info/exclude) && prefix=$(git rev-parse --show-prefix) || exit 0
mkdir -p "${exclude%/*}"
{ echo; printf '%s\\n' "${@/#/$prefix}" | sed 's/[][*?\\\\ ]/\\\\&/g; s,^,/,'; } >> "$exclude"
git --literal-pathspecs ls-files -z -- "$@" | git update-index -z --skip-worktree --stdin
"""
_UNHIDE = 'git --literal-pathspecs ls-files -z -- "$@" | git update-index -z --no-skip-worktree --stdin'
_EXISTING = 'for path; do if [ -e "$path" ] || [ -L "$path" ]; then printf "%s\\0" "$path"; fi; done'


@contextlib.asynccontextmanager
async def placed(container: Container, files: Files) -> AsyncIterator[None]:
    at_home = {place.removeprefix(HOME): file for place, file in files.items() if place.startswith(HOME)}
    at_work = {place: file for place, file in files.items() if not place.startswith(HOME)}
    async with contextlib.AsyncExitStack() as stack:
        for root, own in ((".", at_work), ("~", at_home)):
            if own:
                try:
                    await stack.enter_async_context(_placed_under(container, root, own))
                except TransferError as error:
                    raise NotApplied(f"its [files] cannot be put in place: {error}") from error
        yield


@contextlib.asynccontextmanager
async def _placed_under(container: Container, root: str, files: Files) -> AsyncIterator[None]:
    async def run(
        script: str, paths: list[str], stdin: IO[bytes] | None = None, output: IO[bytes] | None = None
    ) -> None:
        said = io.BytesIO()
        # A task's own image may have no tar.
        tar = f'tar() {{ command {container.tar} "$@"; }}'
        command = f"{tar}; set -e; mkdir -p {root}; cd {root}; set -- {join(paths)}\n{script}"
        if (await container.run(command, output or said, SECONDS, stdin)).status:
            raise TransferError(" ".join(said.getvalue().decode(errors="replace").split())[:200] or "tar failed")

    async def existing(paths: list[str]) -> set[str]:
        found = io.BytesIO()
        await run(_EXISTING, paths, output=found)
        return set(found.getvalue().decode(errors="replace").split("\0")[:-1])

    folders = {str(parent) for place, file in files.items() if file for parent in PurePosixPath(place).parents}
    there = await existing([*files, *folders])
    # Where there was nothing to remove, whatever the agent makes is its own work.
    places = [place for place, file in files.items() if file or place in there]
    new_folders = sorted(folders - there, reverse=True)
    with tempfile.TemporaryFile() as originals:
        await run(
            'tar -c --numeric-owner -T /dev/null -- "$@" 2>/dev/null',
            [p for p in places if p in there],
            output=originals,
        )
        await run(f"{_REPLACE} --no-same-owner", places, await asyncio.to_thread(_archive, files))
        in_git = root == "." and places
        if in_git:
            await run(f"({_HIDE}) || true", places)
        try:
            yield
        finally:
            if container.alive:
                originals.seek(0)
                tidy = f"rmdir -- {join(new_folders)} || true\n" + (f"{_UNHIDE} || true" if in_git else "")
                await run(f"{_REPLACE} -p\n{tidy}", places, originals)


def _archive(files: Files) -> IO[bytes]:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for place, file in files.items():
            if file:
                member = tarfile.TarInfo(place)
                member.size, member.mode, member.mtime = len(file.data), 0o755 if file.executable else 0o644, MODIFIED
                archive.addfile(member, io.BytesIO(file.data))
    packed.seek(0)
    return packed
