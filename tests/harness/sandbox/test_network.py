"""Containers that are given a network, variables or a working directory."""

import socket

import pytest

from harness.sandbox.network import package_settings
from harness.sandbox.spec import Spec


async def test_a_granted_network_comes_with_certificates_and_no_variable(backend, monkeypatch):
    if backend.backend.name == "docker" and backend.backend._network() == "bridge":
        pytest.skip("the bridge does not reach the host's loopback, where the test listens")
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:9/unasked")
    count = "import ssl; print(len(ssl.create_default_context().get_ca_certs()) > 0)"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with backend.start(Spec(backend.base, network=True)) as container:
            ended, said = await container.capture(f"echo hello > /dev/tcp/localhost/{listener.getsockname()[1]}")
            assert ended.status == 0, said
            assert (await container.capture(f"python -c '{count}'"))[1] == "True\n"
            assert "unasked" not in (await container.capture("env"))[1]
        with listener.accept()[0] as caller:
            assert caller.recv(99) == b"hello\n"


async def test_commands_start_in_the_working_directory_with_the_given_variables(backend):
    spec = Spec(backend.base, workdir="/tmp/app", environment={"WORD": "a b$c", "HOME": "/workspace"})
    async with backend.start(spec) as container:
        for _ in range(2):
            await container.capture("cd /; rm -rf /tmp/app; mkdir /tmp/app")
            assert (await container.capture('pwd; echo "$WORD" ~'))[1] == "/tmp/app\na b$c /workspace\n"


def test_package_settings_hold_indexes_and_proxies_but_no_secret(monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "https://mirror.example/simple")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "file:///wheels https://more.example/simple")
    monkeypatch.setenv("https_proxy", "http://proxy.example:3128")
    monkeypatch.setenv("UV_INDEX", "https://me:secret@private.example/simple")
    monkeypatch.setenv("GOPROXY", "https://private.example/?token=secret")
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    settings = package_settings()
    assert settings["PIP_INDEX_URL"] == "https://mirror.example/simple"
    assert settings["PIP_EXTRA_INDEX_URL"] == "https://more.example/simple"
    assert settings["https_proxy"] == "http://proxy.example:3128"
    assert "secret" not in str(settings)
