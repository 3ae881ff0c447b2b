"""Moves files in and out of containers. Only regular files and folders are copied out."""

import asyncio
import contextlib
import os
import shlex
import shutil
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import IO

from harness.sandbox.container import Container, TransferError
from harness.sandbox.spec import WORKSPACE
from harness.scratch import own_scratch

NOBODY = 65534
MOST_FILES = 20_000
LONGEST_PATH = 700
SECONDS = 300
# Any fixed time will do: listings then read the same in every attempt.
MODIFIED = 1_767_225_600


async def upload(container: Container, folder: Path, target: str = WORKSPACE, skip: Sequence[str] = ()) -> None:
    """Copy a folder's contents into a container, except the paths in `skip`."""

    def plain(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        if member.name in skip or PurePosixPath(member.name).name == "__pycache__":
            return None
        member.mode = 0o755 if member.mode & 0o100 else 0o644
        member.mtime = MODIFIED
        return member

    def pack(file: IO[bytes]) -> None:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for entry in entries:
                archive.add(entry, entry.name, filter=plain)
        file.seek(0)

    if not (entries := sorted(folder.iterdir())):
        return
    with tempfile.TemporaryFile() as file:
        await asyncio.to_thread(pack, file)
        said, where = BytesIO(), shlex.quote(target)
        # Root's tar would otherwise give the files the owner that they have on the host.
        options = "-x --no-same-owner --numeric-owner --keep-directory-symlink --no-overwrite-dir"
        command = f"{{ [ -d {where} ] || mkdir -p {where}; }} && exec {container.tar} {options} -C {where}"
        ended = await container.run(command, said, SECONDS, stdin=file)
    if ended.status:
        raise TransferError(f"cannot add files to {target}: {said.getvalue().decode(errors='replace')[:200]}")


async def download(
    container: Container, paths: Sequence[str], folder: Path, most_bytes: int, exclude: Sequence[str] = ()
) -> dict[str, str]:
    """Copy paths into a host folder. Missing paths, links, pipes and devices are passed over.

    Gives the target of each link, by its path.
    """
    words = ["-c", "--hard-dereference", *(f"--exclude={pattern}" for pattern in exclude), "--", *paths]
    command = f"{container.tar} {shlex.join(words)} 2>/dev/null"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile() as file:
        ended = await container.run(command, file, SECONDS, most_output=most_bytes)
        if ended.killed_for == "time":
            raise TransferError(f"{', '.join(paths)} took more than {SECONDS} s to copy")
        if ended.killed_for:
            raise TransferError(f"{', '.join(paths)} hold more than {most_bytes // 2**20} MiB")
        file.seek(0)
        try:
            return await asyncio.to_thread(_unpack, file, folder)
        except OSError:
            # If these files filled the disk, other attempts need the room back.
            shutil.rmtree(folder, ignore_errors=True)
            raise


def _unpack(file: IO[bytes], folder: Path) -> dict[str, str]:
    links = {}
    try:
        with tarfile.open(fileobj=file, mode="r:") as archive:
            for count, member in enumerate(archive):
                if count == MOST_FILES:
                    raise TransferError(f"there are more than {MOST_FILES:,} files to copy")
                name = PurePosixPath(member.name)
                if name.is_absolute() or {"..", "__pycache__"}.intersection(name.parts):
                    continue
                if len(os.fsencode(member.name)) > LONGEST_PATH:
                    raise TransferError(f"a path to copy is longer than {LONGEST_PATH} bytes")
                if member.isdir():
                    (folder / name).mkdir(parents=True, exist_ok=True)
                elif member.issym():
                    links[str(name)] = member.linkname
                elif member.isreg() and not member.issparse() and (content := archive.extractfile(member)):
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    with (folder / name).open("wb") as copy:
                        shutil.copyfileobj(content, copy)
                    (folder / name).chmod(0o755 if member.mode & 0o100 else 0o644)
    except tarfile.TarError as error:
        raise TransferError(f"cannot copy files out of the container: {error}") from error
    return links


@contextlib.contextmanager
def mountable_folder() -> Iterator[Path]:
    """An empty host folder that a container can mount and no other user can enter."""
    with tempfile.TemporaryDirectory(dir=own_scratch()) as private:
        if os.geteuid() == 0:
            os.chown(private, NOBODY, NOBODY)
        folder = Path(private, "files")
        folder.mkdir()
        folder.chmod(0o755)
        yield folder


def writer_of(folder: Path) -> tuple[int, int]:
    """The user and group that a container must be to write in a host folder. Root becomes the folder's owner."""
    return (folder.stat().st_uid, folder.stat().st_gid) if os.geteuid() == 0 else (os.geteuid(), os.getegid())


def link_into(source: Path, folder: Path) -> None:
    """Show a cached tree in a mountable folder without copying it. Its files replace those of the same name."""
    for path in sorted(source.rglob("*")):
        target = folder / path.relative_to(source)
        # An earlier link is replaced, never written through.
        if target.is_symlink() or target.is_file():
            target.unlink()
        if path.is_symlink():
            shutil.rmtree(target, ignore_errors=True)
            target.symlink_to(path.readlink())
        elif path.is_dir():
            target.mkdir(exist_ok=True)
            target.chmod(0o755)
        else:
            target.hardlink_to(path)
