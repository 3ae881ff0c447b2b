"""Builds and pulls images with Docker's own command, which knows the user's registries and the newest builder."""

import asyncio
import shutil
import tempfile

from harness.errors import BadInput, Fault

# Stops the command once standard input closes, so that no build outlives a killed harness.
TETHER = """
exec 3<&0
"$@" </dev/null & command=$!
{ read -r line <&3; kill $command; } >/dev/null 2>&1 & watcher=$!
wait $command; status=$?
kill $watcher 2>/dev/null
exit $status
"""
LAST_BYTES = 500


async def docker_command(words: list[str], seconds: float) -> None:
    """Raises `Fault` with the end of what it printed."""
    if not shutil.which("docker"):
        raise BadInput("building or pulling an image needs the `docker` command; install it")
    with tempfile.TemporaryFile() as said:
        process = await asyncio.create_subprocess_exec(
            *("sh", "-c", TETHER, "sh", "docker", *words), stdin=asyncio.subprocess.PIPE, stdout=said, stderr=said
        )
        assert process.stdin
        try:
            async with asyncio.timeout(seconds):
                await process.wait()
        except TimeoutError:
            raise Fault(f"it took more than {seconds:g} s") from None
        finally:
            process.stdin.close()
            await process.wait()
        if process.returncode:
            said.seek(max(said.tell() - LAST_BYTES, 0))
            raise Fault(" ".join(said.read().decode(errors="replace").split()))
