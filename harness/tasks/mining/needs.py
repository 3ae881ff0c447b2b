"""Works out what a commit's tests need: a Python version, packages, and the repository's own projects."""

import contextlib
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from harness.tasks.mining.declared import MAIN, Declared, Table, read_declared, read_table
from harness.tasks.mining.options import Dropped
from harness.tasks.repository.layout import TESTS, matcher

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
PYTHONS = ("3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14")
LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml")
TEST_GROUP = re.compile(r"(^|[-_.])(py|unit)?test(s|ing)?($|[-_.])")
DEV_GROUP = re.compile(r"(^|[-_.])(dev|devel|develop|development|ci)($|[-_.])")
# A group for development also holds tools that no test imports, and that change often.
NOT_FOR_TESTS = re.compile(
    r"(sphinx|mkdocs|flake8|types-|tox|pre-commit|pylint|jupyter|bump).*|.*(-stubs|sphinx.*)|black|isort|ruff|mypy|ty"
    r"|(based)?pyright|furo|myst-parser|twine|build|hatch|nox|poetry|uv|pip|pip-tools|ipython|ipdb|towncrier|bandit"
    r"|codecov|coveralls|check-manifest|pydocstyle|codespell|prek"
)
# The options that a project's configuration may pass, and the plugin without which pytest would refuse each.
PLUGINS = {"--cov": "pytest-cov", "--numprocesses": "pytest-xdist", "-n auto": "pytest-xdist"}
COMMON_PLUGINS = ("pytest-asyncio", "pytest-mock", "pytest-django", "pytest-timeout")
MODULES = {"pillow": "PIL", "beautifulsoup4": "bs4", "scikit-learn": "sklearn", "attrs": "attr"}
"""Where a package's name does not tell what is imported."""
_is_aside = matcher([*TESTS, "example*/", "doc*/", "vendor*/", "third_party/", "bench*/", "template*/", ".*/"])


@dataclass(frozen=True)
class Needs:
    python: str
    projects: tuple[tuple[str, str], ...]
    """Each one's folder and name."""
    main: tuple[str, ...]
    """For the projects to be built and to run."""
    tests: tuple[str, ...]
    constraints: tuple[str, ...]
    compiled: bool


def project_folders(files: Iterable[str]) -> list[str]:
    """Those that lie highest come first."""
    found = {posixpath.dirname(path) for path in files if posixpath.basename(path) in PROJECT_FILES}
    own = (folder or "." for folder in found if not _is_aside(f"{folder}/x") and folder.count("/") < 3)
    return sorted(own, key=lambda folder: (folder != ".", folder.count("/"), folder))


def read_needs(
    files: Collection[str],
    text: Callable[[str], str],
    setups: Mapping[str, Table],
    imported: Collection[str],
    date: datetime,
    python: str = "",
) -> Needs:
    """`setups` holds what each folder's setup.py passes, `imported` what the tests import, and `python` any choice
    of the user's."""

    def declared_in(folder: str) -> Declared:
        inside = [posixpath.relpath(path, folder) for path in files if path.endswith(".txt")]
        return read_declared(inside, lambda path: text(posixpath.normpath(f"{folder}/{path}")), setups.get(folder, {}))

    declared = {folder: declared_in(folder) for folder in dict.fromkeys([".", *project_folders(files)])}
    gathered = _Gathered(declared)
    # Where the top is no project, the projects are those below it.
    for folder in ["."] if declared["."].name else declared:
        groups = declared[folder].groups
        gathered.add(folder, MAIN, "main")
        for_tests = [group for group in groups if TEST_GROUP.search(group)]
        for group in for_tests:
            gathered.add(folder, group, "tests")
        for group in [] if for_tests else [group for group in groups if DEV_GROUP.search(group)]:
            gathered.add(folder, group, "dev")
    used = {folder: declared[folder] for folder in gathered.folders}
    configuration = "".join(map(text, ("pytest.ini", "pyproject.toml", "setup.cfg")))
    tests = {"pytest", *gathered.lines["tests"], *(PLUGINS[option] for option in PLUGINS if option in configuration)}
    tests.update(line for line in gathered.lines["dev"] if not NOT_FOR_TESTS.fullmatch(name_of(line)))
    # Tests often need an extra, or a package for development, that no group for tests lists.
    listed = {
        *map(name_of, (*tests, *gathered.lines["main"])),
        *(canonicalize_name(each.name) for each in used.values()),
    }
    others = parsed(line for project in used.values() for lines in project.groups.values() for line in lines)
    wanted = {name_of(line): line for line in others if _serves(name_of(line), imported)}
    tests.update(line for name, line in wanted.items() if name not in listed)
    build = parsed(line for project in used.values() if project.name for line in project.build)
    # Hatchling asks for this only once it is building.
    main = {*gathered.lines["main"], *build, *(["editables"] if "hatchling" in map(name_of, build) else [])}
    locked = {line for folder in used for line in _locked(folder, text)}
    constraints = {*locked, *parsed(line.partition(" #")[0] for each in used.values() for line in each.constraints)}
    return Needs(
        python or _python([project.python for project in used.values()], text(".python-version"), date),
        tuple((folder, canonicalize_name(project.name)) for folder, project in used.items() if project.name),
        tuple(sorted(main)),
        tuple(sorted(tests)),
        tuple(sorted(line for line in constraints if "[" not in line)),
        any(project.compiled for project in used.values()),
    )


def _serves(name: str, imported: Collection[str]) -> bool:
    modules = {name, re.sub(r"^(python-|py)", "", name), MODULES.get(name, name)}
    return name in COMMON_PLUGINS or any(module.replace("-", "_") in imported for module in modules)


def name_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def parsed(lines: Iterable[str]) -> list[str]:
    """Those that are requirements, each spelt in one way. Options, such as another index, are left out."""
    found = []
    for line in lines:
        with contextlib.suppress(InvalidRequirement, TypeError):
            found.append(str(Requirement(line)))
    return found


class _Gathered:
    """Follows groups into each other, and into the repository's other projects, which are never fetched."""

    def __init__(self, declared: Mapping[str, Declared]) -> None:
        self.lines: dict[str, set[str]] = defaultdict(set)
        self.folders: dict[str, None] = {}
        self._declared = declared
        self._by_name: dict[str, str] = {
            canonicalize_name(each.name): folder for folder, each in reversed(list(declared.items()))
        }
        self._seen: set[tuple[str, str]] = set()

    def add(self, folder: str, group: str, purpose: str) -> None:
        if (folder, group) in self._seen:
            return
        self._seen.add((folder, group))
        self.folders[folder] = None
        groups = self._declared[folder].groups
        for line in [
            line for name in groups if canonicalize_name(name) == canonicalize_name(group) for line in groups[name]
        ]:
            own, extras = self._own_project(folder, line)
            if own:
                self.add(own, MAIN, "main")
                for extra in extras:
                    self.add(own, extra, purpose)
            else:
                self.lines[purpose].update(parsed([line]))

    def _own_project(self, folder: str, line: str) -> tuple[str | None, Iterable[str]]:
        if parsed([line]) and name_of(line) in self._by_name:
            return self._by_name[name_of(line)], Requirement(line).extras
        path, _, extras = line.partition("[")
        own = posixpath.normpath(f"{folder}/{path.strip()}")
        return own if own in self._declared and path.startswith(".") else None, re.findall(r"[\w.-]+", extras)


def _locked(folder: str, text: Callable[[str], str]) -> Iterator[str]:
    versions = defaultdict(set)
    with contextlib.suppress(AttributeError, TypeError, KeyError, ValueError):
        for name in LOCKS:
            table = read_table(text(posixpath.normpath(f"{folder}/{name}")))
            for package in table.get("package") or table.get("packages") or ():
                source = package.get("source", {})
                if "version" in package and (not source or "registry" in source):
                    versions[package["name"]].add(f"=={package['version']}")
        pipenv = json.loads(text(posixpath.normpath(f"{folder}/Pipfile.lock")) or "{}")
        for name, package in {**pipenv.get("develop", {}), **pipenv.get("default", {})}.items():
            versions[name].add(package.get("version", ""))
    # A lock file may hold a version for each Python. The date then decides.
    yield from parsed(f"{name}{min(found)}" for name, found in versions.items() if len(found) == 1)


def _python(specifiers: Iterable[str], version_file: str, date: datetime) -> str:
    """The one that the project names; else, of those that it allows, the nearest to a usual one of its time."""
    allowed = SpecifierSet()
    for specifier in specifiers:
        with contextlib.suppress(InvalidSpecifier):
            allowed &= SpecifierSet(specifier)
    fitting = [version for version in PYTHONS if any(f"{version}.{patch}" in allowed for patch in range(30))]
    if not fitting:
        raise Dropped(f"it needs Python {allowed}, which is not among {PYTHONS[0]} to {PYTHONS[-1]}; try --python")
    if (named := re.search(r"3\.\d+", version_file)) and named[0] in fitting:
        return named[0]
    usual = "3.12" if date.year >= 2023 else "3.10" if date.year >= 2021 else "3.9"
    return min(fitting, key=lambda version: abs(PYTHONS.index(version) - PYTHONS.index(usual)))
