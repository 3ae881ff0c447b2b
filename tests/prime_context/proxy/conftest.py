import os

import pytest


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The proxy reads the user's and the project's settings, so it gets a user and a project of its own."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PRIME_CONTEXT_HOME", str(tmp_path / "home"))
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_", "CODEX_", "CLAUDE_", "ENABLE_TOOL_SEARCH")):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"
