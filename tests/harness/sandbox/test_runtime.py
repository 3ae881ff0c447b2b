from dataclasses import replace

import pytest

from harness.errors import BadInput, Fault
from harness.sandbox.choose import open_sandbox
from harness.sandbox.pins import lock_name, lock_text, pins_for
from harness.sandbox.runtime import build_runtime


async def test_a_package_with_another_checksum_is_refused(tmp_path, monkeypatch):
    [pin] = [pin for pin in await pins_for("linux-64") if pin.fields[0] == "which"]
    monkeypatch.setenv("PCBENCH_CACHE", str(tmp_path))
    with pytest.raises(Fault, match="cannot install"):
        await build_runtime("linux-64", [replace(pin, sha256="0" * 64)])
    assert not [path for path in (tmp_path / "runtimes").iterdir() if not path.suffix]


async def test_a_lock_that_lacks_a_package_or_is_damaged_names_the_fix(tmp_path):
    lock = tmp_path / lock_name("linux-64")
    lock.write_text(lock_text(await pins_for("linux-64")), newline="\r\n")
    assert await pins_for("linux-64", ["grep>=3"], tmp_path) == await pins_for("linux-64")
    with pytest.raises(BadInput, match=r"lacks numpy.*pin afresh"):
        await pins_for("linux-64", ["numpy"], tmp_path)
    lock.write_text("../../x\n")
    with pytest.raises(BadInput, match=r"lock:1: not a pinned package"):
        await pins_for("linux-64", ["grep"], tmp_path)


async def test_without_a_daemon_auto_falls_back_and_docker_says_so(sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no.sock")
    with pytest.raises(BadInput, match="no Docker daemon answers"):
        await open_sandbox("docker")
    if sandbox.backend.name == "bubblewrap":
        assert (await open_sandbox("auto")).backend.name == "bubblewrap"
