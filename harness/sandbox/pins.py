"""Which conda-forge builds make up a runtime."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.cache import cache_area
from harness.errors import BadInput

CHANNEL = "conda-forge"
BASE = (
    *("python=3.12", "bash", "coreutils", "grep", "sed", "findutils", "diffutils", "gawk", "tar", "gzip"),
    *("patch", "procps-ng", "which", "bubblewrap"),
)
GLIBC = "2.28"
LINE = re.compile(r"(?P<subdir>[\w-]+)/(?P<file>[\w.+!-]+-[^-/]+-[^-/]+\.(conda|tar\.bz2)) (?P<sha256>[0-9a-f]{64})")


@dataclass(frozen=True, order=True)
class Pin:
    file: str
    subdir: str
    sha256: str

    @property
    def fields(self) -> list[str]:
        """Name, version and build."""
        return self.file.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)

    @property
    def spec(self) -> str:
        return "=".join(self.fields)


def _name(spec: str) -> str:
    return re.split(r"[^\w.-]", spec.strip())[0].lower()


def lock_name(platform: str) -> str:
    return f"packages.{platform}.lock"


def read_lock(path: Path) -> list[Pin]:
    pins = []
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        if match := LINE.fullmatch(line.strip()):
            pins.append(Pin(match["file"], match["subdir"], match["sha256"]))
        elif line.strip():
            raise BadInput(f"{path}:{number}: not a pinned package; delete the file to pin afresh")
    return pins


def lock_text(pins: Sequence[Pin]) -> str:
    return "".join(f"{pin.subdir}/{pin.file} {pin.sha256}\n" for pin in sorted(pins))


async def pins_for(platform: str, extra: Sequence[str] = (), folder: Path | None = None) -> list[Pin]:
    """The base runtime plus `extra`, from the lock file in `folder`, or else solved once and kept in the cache."""
    lock = (folder if extra and folder else Path(__file__).parent) / lock_name(platform)
    if lock.exists() and (folder or not extra):
        pins = read_lock(lock)
        names = {pin.fields[0] for pin in pins}
        if missing := [spec for spec in extra if _name(spec) not in names]:
            raise BadInput(f"{lock} lacks {missing[0]}; delete it and run `pcbench task check` to pin afresh")
        return pins
    specs = [*BASE, f"sysroot_{platform}={GLIBC}"]
    if extra:
        # The tools stay at their pinned builds; the libraries under them may move to suit the extra packages.
        tools = set(map(_name, specs))
        specs = ["{} =={} {}".format(*pin.fields) for pin in await pins_for(platform) if pin.fields[0] in tools]
    return await _solved_once(platform, specs, extra)


async def program_pins(platform: str, specs: Sequence[str], folder: Path | None = None) -> list[Pin]:
    """The same for an arm's program, which stands apart from the runtime."""
    if folder and (folder / lock_name(platform)).exists():
        return read_lock(folder / lock_name(platform))
    return await _solved_once(platform, [], specs)


async def _solved_once(platform: str, specs: Sequence[str], extra: Sequence[str]) -> list[Pin]:
    key = hashlib.sha256(repr((platform, specs, sorted(extra))).encode()).hexdigest()[:16]
    solved = cache_area("runtimes", 0o755) / f"{key}.pins"
    if not solved.exists():
        partial = solved.with_suffix(".solving")
        partial.write_text(lock_text(await _solve(platform, [*specs, *extra])))
        partial.replace(solved)
    return read_lock(solved)


async def _solve(platform: str, specs: Sequence[str]) -> list[Pin]:
    import rattler

    # Solve for the container, which may be unlike the host.
    system = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in (("__glibc", GLIBC), ("__linux", "4.18"), ("__unix", "0"))
    ]
    if not platform.startswith("linux"):
        system = [package.into_generic() for package in rattler.VirtualPackage.detect()]
    platforms = [rattler.Subdir(platform), rattler.Subdir("noarch")]
    try:
        records = await rattler.solve([CHANNEL], specs, platforms=platforms, virtual_packages=system)
    except Exception as error:  # rattler's errors share no base class
        reason = " ".join(str(error).split())[:300]
        raise BadInput(f"cannot choose packages for {platform} from {CHANNEL}: {reason}") from error
    return [Pin(record.file_name, record.subdir, (record.sha256 or b"").hex()) for record in records]
