import pytest

from arms.definition import load_arms
from arms.protocols import PROGRAM
from harness.cache import cache_dir
from harness.sandbox.programs import install_program
from prime_context.cli import install
from tests.prime_context.pi.real_pi import Pi


@pytest.fixture
def home(tmp_path, monkeypatch):
    # The harness's cache stays where it is.
    monkeypatch.setenv("PCBENCH_CACHE", str(cache_dir()))
    monkeypatch.setenv("HOME", str(home := tmp_path / "hôme of mine"))
    for variable, _ in install.FOLDERS.values():
        monkeypatch.delenv(variable, raising=False)
    return home


@pytest.fixture
def bwrap(sandbox):
    if sandbox.backend.name != "bubblewrap":
        pytest.skip("bubblewrap is not available")
    return f"{sandbox.base.location}/usr/bin/bwrap"


@pytest.fixture
async def pi(sandbox, bwrap, home):
    """With the extension installed. Node and pi are the arms' own."""
    root = (await install_program(load_arms(["pi"])[0].needs, sandbox.backend.platform))[PROGRAM]
    install.install(install.HostName.PI)
    return Pi([root / "bin/node", root / "node_modules/.bin/pi"], bwrap, home)
