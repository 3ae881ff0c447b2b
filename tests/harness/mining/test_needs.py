"""What a project needs is read from its own files."""

from datetime import datetime
from textwrap import dedent

import pytest

from harness.tasks.mining.needs import read_needs
from harness.tasks.mining.options import Dropped
from harness.tasks.repository.layout import Layout

PROJECT = '[project]\nname = "Shop"\n'


def needs(files, year=2025):
    return read_needs(files, lambda path: dedent(files.get(path, "")), {}, {"yaml"}, datetime(year, 6, 1))


@pytest.mark.parametrize(
    "files",
    [
        {
            "pyproject.toml": PROJECT
            + 'dependencies = ["a>=1,<2"]\noptional-dependencies = {tests = ["b"], doc = ["c"]}'
        },
        {
            "pyproject.toml": PROJECT
            + """optional-dependencies = {fast = ["a>=1,<2"]}
            [dependency-groups]
            extra = ["b", "shop[fast]"]
            dev = [{include-group = "extra"}, "ruff", "Sphinx"]"""
        },
        {
            "pyproject.toml": """
            [tool.poetry]
            name = "shop"
            dependencies = {python = "^3.9", a = "^1", c = {version = "*", optional = true}}
            group.test.dependencies = {b = "*"}"""
        },
        {"setup.cfg": "[options]\ninstall_requires =\n a>=1,<2\n[options.extras_require]\ntest = b"},
        {"requirements.txt": "a>=1,<2 \\\r\n  --hash=sha256:00\r\n", "requirements-dev.txt": "-e .\nb  # why\nblack"},
        {"requirements/test.txt": "-r more.in\n--index-url x", "requirements/more.in": "a>=1,<2\nb\n-r test.txt"},
        {
            "tox.ini": "[base]\ndeps = b\n[testenv]\ndeps =\n {[base]deps}\n -r{toxinidir}/r.txt\n py27: c",
            "r.txt": "a<2,>=1",
        },
        {"Pipfile": '[packages]\na = ">=1,<2"\n[dev-packages]\nb = "*"'},
        {"pyproject.toml": "not toml [", "tox.ini": "nor ini", "tests/requirements.txt": "a>=1,<2\nb"},
        {
            "pyproject.toml": PROJECT + 'dependencies = ["core", "b"]',
            "packages/core/pyproject.toml": '[project]\nname = "core"\ndependencies = ["a>=1,<2"]',
        },
        {"backend/pyproject.toml": PROJECT + 'dependencies = ["a>=1,<2", "b"]'},
    ],
)
def test_each_customary_file_is_read(files):
    found = needs(files)
    assert {*found.main, *found.tests} - {"setuptools", "wheel"} == {"a<2,>=1", "b", "pytest"}


def test_what_the_tests_import_is_taken_from_any_group():
    extras = 'optional-dependencies = {test = ["b"], yaml = ["PyYAML>5", "c"], dev = ["pytest-mock", "d"]}'
    assert needs({"pyproject.toml": PROJECT + extras}).tests == ("PyYAML>5", "b", "pytest", "pytest-mock")


def test_a_lock_file_pins_what_it_has_one_version_of():
    packages = [("a", "1.5", "registry"), ("b", "1", "registry"), ("b", "2", "registry"), ("shop", "1", "editable")]
    lock = "".join(f'[[package]]\nname = "{n}"\nversion = "{v}"\nsource.{s} = "."\n' for n, v, s in packages)
    assert needs({"pyproject.toml": PROJECT, "uv.lock": lock}).constraints == ("a==1.5",)


@pytest.mark.parametrize(
    ("allowed", "named", "year", "chosen"),
    [
        (">=3.8", "", 2025, "3.12"),
        (">=3.13.2", "", 2025, "3.13"),
        ("<3.11", "3.12", 2025, "3.10"),
        (">=3.8", "3.11.4\n", 2025, "3.11"),
        ("", "", 2019, "3.9"),
    ],
)
def test_the_python_version(allowed, named, year, chosen):
    files = {"pyproject.toml": f'{PROJECT}requires-python = "{allowed}"', ".python-version": named}
    assert needs(files, year).python == chosen


def test_python_2_is_dropped_by_name():
    with pytest.raises(Dropped, match="needs Python <3"):
        needs({"pyproject.toml": f'{PROJECT}requires-python = "<3"'})


def test_which_files_are_tests():
    layout = Layout(["/checks/", "*.t"])
    tests = [
        "tests/a.sql",
        "a/test/b.js",
        "a/test_b.py",
        "a/b_test.go",
        "src/a.spec.ts",
        "checks/a",
        "b/a.t",
        "test.js",
    ]
    sources = ["src/testing/a.py", "a/checks/b", "latest.py", "tests", "a/spec/b.py", "pyproject.toml"]
    assert list(filter(layout.is_test, tests + sources)) == tests
    assert list(filter(layout.is_restored, sources)) == ["pyproject.toml"]


def test_which_packages_only_look_like_tests():
    shipped = ["src/ab_tests", "web/test"]
    folders = [*shipped, "web", "web/tests", "web/db", "web/db/test", "web/db/test/helpers", "tests", "tests/test"]
    files = [*(f"{folder}/__init__.py" for folder in folders), "web/db/test/test_rows.py"]
    assert Layout().packages_named_like_tests(files) == shipped
