"""Installs an arm's program, or a task's tools, into the cache without running any of their code."""

import asyncio
import hashlib
import json
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from arms.protocols import PROGRAM, Needs
from harness.cache import built_once, cache_area
from harness.errors import BadInput
from harness.log import log
from harness.sandbox.pins import CHANNEL, GLIBC, Pin, lock_text, program_pins
from harness.sandbox.runtime import install_pins, remove_matches, settle

# Raise when the tree that `_build` makes changes.
RECIPE = 1
PYTHON, NODE = "3.12", "nodejs=22"
SITE = f"lib/python{PYTHON}/site-packages"
# Not `-m compileall`, which fails if a package ships one file that is not valid Python.
COMPILE = "import compileall, sys; compileall.compile_dir(sys.argv[1], ddir=sys.argv[2], quiet=2, workers=0)"
NPM_LOCK = "package-lock.json"
CPUS = {"linux-64": ("x86_64", "x64"), "linux-aarch64": ("aarch64", "arm64")}
"""As pip and as npm name them."""


async def install_program(needs: Needs, platform: str) -> Mapping[str, Path]:
    """What to mount for an arm: container path to host path."""
    programs = [each for each in (needs, *needs.others) if each.packages or each.pip or each.npm]
    return {**{each.place: await _installed(each, platform) for each in programs}, **needs.mounts}


async def _installed(needs: Needs, platform: str) -> Path:
    specs = [*needs.packages, *[f"python={PYTHON}"] * bool(needs.pip), *[NODE] * bool(needs.npm)]
    pins = await program_pins(platform, specs, needs.locks)
    npm_lock = needs.locks / NPM_LOCK if needs.locks and needs.npm else None
    recipe = [RECIPE, platform, lock_text(pins), needs.pip, needs.npm, npm_lock and npm_lock.read_text()]
    recipe += [needs.place] if needs.place != PROGRAM else []

    async def build(root: Path) -> None:
        names = ", ".join((*needs.packages, *needs.pip, *needs.npm))
        log.info(f"Installing {names} (first use only)")
        with tempfile.TemporaryDirectory(dir=root.parent) as downloads:
            await install_pins(platform, pins, root, Path(downloads), needs.place)
        if needs.pip:
            await _pip(needs.pip, platform, root, needs.place)
        if needs.npm:
            await _npm(needs.npm, npm_lock, platform, root)
        await asyncio.to_thread(settle, root)

    digest = hashlib.sha256(json.dumps(recipe).encode()).hexdigest()[:16]
    return await built_once(cache_area("programs", 0o755) / digest, build)


async def install_packages(platform: str, pins: Sequence[Pin], mounted_at: str, unwanted: Sequence[str] = ()) -> Path:
    """A tree of conda-forge packages that works when mounted at this path, without what matches `unwanted`."""

    async def build(root: Path) -> None:
        log.info(f"Installing {len(pins)} {CHANNEL} packages for {mounted_at} (first use only)")
        with tempfile.TemporaryDirectory(dir=root.parent) as downloads:
            await install_pins(platform, pins, root, Path(downloads), mounted_at)
        remove_matches(root, unwanted)
        await asyncio.to_thread(settle, root)

    digest = hashlib.sha256(json.dumps([RECIPE, lock_text(pins), mounted_at, unwanted]).encode()).hexdigest()[:16]
    return await built_once(cache_area("programs", 0o755) / digest, build)


async def _pip(requirements: Sequence[str], platform: str, root: Path, place: str) -> None:
    """Wheels only: a source package would be built for the host, and would run its code there."""
    site, cpu = root / SITE, CPUS[platform][0]
    tags = [f"manylinux_2_{minor}_{cpu}" for minor in range(5, int(GLIBC[2:]) + 1)] + [f"manylinux2014_{cpu}"]
    target = [f"--target={site}", f"--python-version={PYTHON}", *(f"--platform={tag}" for tag in tags)]
    options = ["--only-binary=:all:", "--no-compile", "--upgrade", "--disable-pip-version-check", "--no-input"]
    await _run("pip", [sys.executable, "-m", "pip", "install", "--quiet", *target, *options, "--", *requirements], root)
    for script in site.glob("bin/*"):
        first, _, rest = script.read_bytes().partition(b"\n")
        if first.startswith(b"#!"):
            script.write_bytes(f"#!{place}/bin/python\n".encode() + rest)
        script.replace(root / "bin" / script.name)
    # The mount is read-only, so the agent would otherwise compile its imports at every start, on the clock.
    python = await _for_host(f"python={PYTHON}", platform, root) / "bin/python"
    await _run("Python", [str(python), "-ISc", COMPILE, str(site), f"{place}/{SITE}"], root)


async def _for_host(package: str, platform: str, root: Path) -> Path:
    """A tree that has this package of `root` in a build that runs outside the container."""
    import rattler

    host = str(rattler.Subdir.current())
    return root if host == platform else await _installed(Needs((package,)), host)


async def _npm(packages: Sequence[str], lock: Path | None, platform: str, root: Path) -> None:
    # npm has to reach its registry, so it runs on the host.
    tools = await _for_host(NODE, platform, root)
    (root / "package.json").write_text('{"private": true}')
    if lock:
        shutil.copy(lock, root)
    npm = [str(tools / "bin/node"), str(tools / "lib/node_modules/npm/bin/npm-cli.js")]
    options = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]
    target = ["--os=linux", f"--cpu={CPUS[platform][1]}", "--libc=glibc", "--save-exact"]
    await _run("npm", [*npm, "install", *options, *target, "--", *packages], root)


async def _run(name: str, words: Sequence[str], folder: Path) -> None:
    pipe, merged = asyncio.subprocess.PIPE, asyncio.subprocess.STDOUT
    process = await asyncio.create_subprocess_exec(*words, cwd=folder, stdout=pipe, stderr=merged)
    said = (await process.communicate())[0].decode(errors="replace")
    if process.returncode:
        raise BadInput(f"{name} cannot install an arm's program: {' '.join(said.split())[-400:]}")
