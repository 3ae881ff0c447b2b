"""Builds the root filesystem that both back ends run, from pinned packages, with no need of root or a registry."""

import asyncio
import hashlib
import os
import shutil
import struct
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness.cache import built_once, cache_area
from harness.errors import Fault
from harness.log import log
from harness.sandbox.pins import CHANNEL, Pin, lock_text
from harness.sandbox.spec import HOSTNAME, UID, Root

# Raise when the tree that `_arrange` makes changes.
RECIPE = 1
UNUSED = (
    *("*-conda-linux-gnu", "bin/*-conda-linux-gnu*", "compiler_compat", "conda-meta", "include", "lib/*.a"),
    *("share/doc", "share/info", "share/locale", "share/man", "lib/python3.12/config-3.12-*", "CACHEDIR.TAG"),
    # No package manager, and no screen.
    *("lib/python3.12/ensurepip", "lib/python3.12/site-packages/pip", "bin/pip*", "lib/python3.12/idlelib"),
)
ETC = {
    "passwd": f"agent:x:{UID}:{UID}::/tmp:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n",
    "group": f"agent:x:{UID}:\nnobody:x:65534:\n",
    "hosts": f"127.0.0.1 localhost {HOSTNAME}\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
}


async def build_runtime(platform: str, pins: Sequence[Pin]) -> Root:
    digest = hashlib.sha256(f"{RECIPE}\n{lock_text(pins)}".encode()).hexdigest()[:16]

    async def build(root: Path) -> None:
        log.info(f"Building a runtime from {len(pins)} {CHANNEL} packages (first use only)")
        with tempfile.TemporaryDirectory(dir=root.parent) as downloads:
            await install_pins(platform, pins, root / "usr", Path(downloads), "/usr")
        await asyncio.to_thread(_arrange, root)

    folder = await built_once(cache_area("runtimes", 0o755) / digest, build)
    return Root(digest, str(folder), tuple(pin.spec for pin in pins))


async def install_pins(platform: str, pins: Sequence[Pin], prefix: Path, downloads: Path, mounted_at: str) -> None:
    import rattler

    base = rattler.Channel(CHANNEL).base_url
    records = []
    for pin in pins:
        name, version, build = pin.fields
        package = rattler.PackageRecord(
            name, version, rattler.BuildString(build), 0, pin.subdir, sha256=bytes.fromhex(pin.sha256)
        )
        records.append(rattler.RepoDataRecord(package, pin.file, f"{base}{pin.subdir}/{pin.file}", base))
    try:
        await rattler.install(
            records,
            prefix,
            cache_dir=downloads,
            platform=rattler.Subdir(platform),
            execute_link_scripts=False,
            show_progress=False,
            alternative_target_prefix=mounted_at,
        )
    except Exception as error:  # rattler's errors share no base class
        raise Fault(f"cannot install packages from {CHANNEL}: {' '.join(str(error).split())[:300]}") from error


def _arrange(root: Path) -> None:
    usr = root / "usr"
    [sysroot] = usr.glob("*-conda-linux-gnu/sysroot")
    (sysroot / "lib64").rename(root / "lib64")
    shutil.copytree(sysroot / "usr/lib/locale/C.utf8", usr / "lib/locale/C.utf8")
    remove_matches(usr, UNUSED)
    for link, target in (("bin", "usr/bin"), ("lib", "lib64"), ("usr/bin/sh", "bash")):
        if not (root / link).exists():
            (root / link).symlink_to(target)
    (root / "etc").mkdir()
    for name, text in ETC.items():
        (root / "etc" / name).write_text(text)
    settle(root)


def remove_matches(root: Path, patterns: Sequence[str]) -> None:
    for path in [path for pattern in patterns for path in root.glob(pattern)]:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            # Through a link to a folder, one file may match twice.
            path.unlink(missing_ok=True)


def settle(root: Path) -> None:
    """Make an installed tree quick to start from, and open to a container's user whatever the umask."""
    _revive_bytecode(root)
    for path in (root, *root.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755 if os.stat(path).st_mode & 0o100 else 0o644)


def _revive_bytecode(root: Path) -> None:
    """Give each module the time that its shipped bytecode expects, or every start would compile it again."""
    for compiled in root.rglob("__pycache__/*.cpython-3*[0-9].pyc"):
        source = compiled.parent.with_name(f"{compiled.name.partition('.')[0]}.py")
        flags, modified, size = struct.unpack_from("<3L", compiled.read_bytes().ljust(16), 4)
        if not flags and source.exists() and source.stat().st_size == size:
            os.utime(source, (modified, modified))
