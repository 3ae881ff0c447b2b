import pytest

from tests.prime_context.conversation import Host


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path / "home")
