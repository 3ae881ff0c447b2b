"""The engine installs alone and as part of pcbench. The two project files must agree."""

import re
import tomllib
from pathlib import Path

import prime_context
from prime_context.version import VERSION

FOLDER = Path(prime_context.__file__).parent
ENGINE, PCBENCH = (tomllib.loads((folder / "pyproject.toml").read_text()) for folder in (FOLDER, FOLDER.parent))


def test_both_projects_ask_for_the_same_versions():
    engine, pcbench = ENGINE["project"], PCBENCH["project"]
    assert set(engine["dependencies"]) <= set(pcbench["dependencies"])
    assert engine["scripts"].items() <= pcbench["scripts"].items()
    assert (pcbench["version"], pcbench["requires-python"]) == (VERSION, engine["requires-python"])
    assert ENGINE["build-system"] == PCBENCH["build-system"]


def test_pcbench_holds_the_engine_and_asks_no_index_for_it():
    project = PCBENCH["project"]
    assert "prime_context" in PCBENCH["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]
    assert not re.search("prime[-_.]context", str([project["dependencies"], project["optional-dependencies"]]), re.I)
