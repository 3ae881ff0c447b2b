"""Installs actionlint from conda-forge into the given folder, and checks the workflows with it."""

import asyncio
import subprocess
import sys

import rattler


async def install(prefix: str) -> None:
    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["actionlint==1.7.12"], virtual_packages=system)
    await rattler.install(records, prefix, show_progress=False)


asyncio.run(install(sys.argv[1]))
sys.exit(subprocess.call([f"{sys.argv[1]}/bin/actionlint", "-verbose"]))
