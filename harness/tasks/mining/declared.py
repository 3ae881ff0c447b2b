"""Reads what one Python project says that it needs, from any of the files where that is customary. Nothing is run."""

import configparser
import contextlib
import posixpath
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

Table = Mapping[str, Any]
MAIN, TEST, DEV = "", "test", "dev"
"""The usual groups of requirements. An extra is a group too."""
REQUIREMENTS_FILE = re.compile(
    r"(?:(?P<tests>tests?)/)?(?:requirements/(?P<group>[\w.-]+)|(?P<start>[\w.-]*?)requirements(?P<end>[\w.-]*))\.txt"
)
SELF = "."


@dataclass
class Declared:
    name: str = ""
    python: str = ""
    """A specifier, such as `>=3.9`."""
    build: list[str] = field(default_factory=lambda: ["setuptools", "wheel"])
    groups: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """Lines as in a requirements file. `.[name]` stands for another group."""
    constraints: list[str] = field(default_factory=list)
    compiled: bool = False


def read_declared(files: Iterable[str], text: Callable[[str], str], setup_arguments: Table) -> Declared:
    """`files` and `text` take paths from the project's folder. `setup_arguments` are those that setup.py passes."""
    reader = _Reader(text)
    pyproject = read_table(text("pyproject.toml"))
    parts: list[Callable[[], None]] = [
        lambda: reader.setup_cfg(),
        lambda: reader.setup(setup_arguments),
        lambda: reader.pyproject(pyproject),
        lambda: reader.poetry(_at(pyproject, "tool", "poetry")),
        lambda: reader.other_tools(_at(pyproject, "tool")),
        lambda: reader.pipfile(),
        lambda: reader.tox(_at(pyproject, "tool", "tox")),
        lambda: reader.requirements_files(files),
    ]
    for part in parts:
        # A file of an unexpected shape is passed over. If it mattered, the tests will say what is missing.
        with contextlib.suppress(AttributeError, TypeError, KeyError, ValueError, configparser.Error):
            part()
    return reader.found


def read_table(text: str) -> Table:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return {}


def _at(table: Any, *keys: str) -> Any:
    for key in keys:
        table = table.get(key, {}) if isinstance(table, dict) else {}
    return table


def _ini(text: str) -> dict[str, Table]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return defaultdict(dict, {name: dict(section) for name, section in parser.items()})


class _Reader:
    def __init__(self, text: Callable[[str], str]) -> None:
        self.found, self._text = Declared(), text

    def add(self, group: str, lines: Any, folder: str = "", depth: int = 0) -> None:
        text = lines if isinstance(lines, str) else "\n".join(line for line in lines or () if isinstance(line, str))
        for line in re.sub(r"\\\r?\n", " ", text).splitlines():
            line = re.sub(r"(^|\s)(#|--hash).*", "", line).strip()
            if included := re.fullmatch(r"(?:-r|--requirement[= ]|file:)\s*([^/].*)", line):
                for path in included[1].split(","):
                    self.add_file(group, posixpath.join(folder, path.strip()), depth + 1)
            elif limits := re.fullmatch(r"(?:-c|--constraint[= ])\s*(.+)", line):
                self.found.constraints += self._text(posixpath.join(folder, limits[1])).splitlines()
            elif line:
                self.found.groups[group].append(re.sub(r"^(-e|--editable)[= ]*", "", line))

    def add_file(self, group: str, path: str, depth: int = 0) -> None:
        if depth < 10:
            self.add(group, self._text(path), posixpath.dirname(path), depth)

    def include(self, group: str, others: Iterable[str]) -> None:
        self.add(group, [f"{SELF}[{other}]" for other in others])

    def setup(self, arguments: Table) -> None:
        self.found.name = str(arguments.get("name") or self.found.name)
        self.found.python = str(arguments.get("python_requires") or self.found.python)
        self.found.compiled |= bool(arguments.get("ext_modules") or arguments.get("cffi_modules"))
        self.add(MAIN, arguments.get("install_requires"))
        self.add(MAIN, arguments.get("setup_requires"))
        self.add(TEST, arguments.get("tests_require"))
        for extra, lines in (arguments.get("extras_require") or {}).items():
            group, _, marker = extra.partition(":")
            self.add(group, [f"{line}; {marker}" for line in lines] if marker else lines)

    def setup_cfg(self) -> None:
        sections = _ini(self._text("setup.cfg"))
        self.setup(
            {**sections["metadata"], **sections["options"], "extras_require": sections["options.extras_require"]}
        )

    def pyproject(self, whole: Table) -> None:
        project = _at(whole, "project")
        self.found.build = _at(whole, "build-system").get("requires", self.found.build)
        self.found.name = project.get("name", self.found.name)
        self.found.python = project.get("requires-python", self.found.python)
        self.add(MAIN, project.get("dependencies"))
        for group, lines in [*_at(project, "optional-dependencies").items(), *_at(whole, "dependency-groups").items()]:
            self.add(group, lines)
            self.include(group, [line["include-group"] for line in lines if isinstance(line, dict)])

    def poetry(self, table: Table) -> None:
        self.found.name = self.found.name or table.get("name", "")
        main = dict(_at(table, "dependencies"))
        self.found.python = self.found.python or _specifier(main.pop("python", "*"))
        optional = {name for name, wanted in main.items() if _at(wanted, "optional")}
        self.add(MAIN, _from_tables({name: main[name] for name in main if name not in optional}))
        for extra, names in _at(table, "extras").items():
            self.add(extra, _from_tables({name: main.get(name, "*") for name in names}))
        self.add(DEV, _from_tables(_at(table, "dev-dependencies")))
        for name, group in _at(table, "group").items():
            self.add(name, _from_tables(_at(group, "dependencies")))

    def other_tools(self, tools: Table) -> None:
        self.add(DEV, _at(tools, "uv", "dev-dependencies"))
        for group, lines in _at(tools, "pdm", "dev-dependencies").items():
            self.add(group, lines)
        for name, table in _at(tools, "hatch", "envs").items():
            group = DEV if name == "default" else name
            self.add(group, [*table.get("dependencies", ()), *table.get("extra-dependencies", ())])
            self.include(group, table.get("features", ()))
        flit = _at(tools, "flit", "metadata")
        self.setup({"name": flit.get("module"), "install_requires": flit.get("requires")})
        self.setup(
            {"extras_require": flit.get("requires-extra"), "ext_modules": _at(tools, "setuptools", "ext-modules")}
        )
        dynamic = _at(tools, "setuptools", "dynamic")
        for group, table in {MAIN: _at(dynamic, "dependencies"), **_at(dynamic, "optional-dependencies")}.items():
            paths = table.get("file", [])
            for path in [paths] if isinstance(paths, str) else paths:
                self.add_file(group, path)

    def pipfile(self) -> None:
        table = read_table(self._text("Pipfile"))
        self.add(MAIN, _from_tables(_at(table, "packages")))
        self.add(DEV, _from_tables(_at(table, "dev-packages")))

    def tox(self, in_pyproject: Table) -> None:
        base = _at(read_table(self._text("tox.toml")) or in_pyproject, "env_run_base")
        self.add(TEST, base.get("deps"))
        self.include(TEST, [*base.get("extras", ()), *base.get("dependency_groups", ())])
        sections = _ini(self._text("tox.ini") or in_pyproject.get("legacy_tox_ini", ""))
        section = sections["testenv"]
        lines = re.sub(r"\{\[([^]]+)\](\w+)\}", lambda at: sections[at[1]].get(at[2], ""), section.get("deps", ""))
        # A line such as `py38: mock` is for one of tox's environments only.
        lines = re.sub(r"(?m)^\s*[\w!{},.-]+\s*:\s.*$", "", lines)
        self.add(TEST, re.sub(r"\{tox_?(inidir|root)\}", ".", lines))
        self.include(TEST, re.findall(r"[\w-]+", f"{section.get('extras', '')} {section.get('dependency_groups', '')}"))

    def requirements_files(self, files: Iterable[str]) -> None:
        for path in files:
            if named := REQUIREMENTS_FILE.fullmatch(path):
                group = "-".join(filter(None, named.groups())).strip("-_.")
                self.add_file(MAIN if group in ("base", "main", "common", "default", "prod") else group, path)


def _from_tables(dependencies: Table) -> Iterator[str]:
    """From the form of Poetry and Pipenv, where each name has a version, a table, or a list of tables."""
    for name, wanted in dependencies.items():
        for table in wanted if isinstance(wanted, list) else [wanted]:
            table = {"version": table} if isinstance(table, str) else table
            extras = f"[{','.join(table['extras'])}]" if table.get("extras") else ""
            pythons = re.findall(r"([<>=!~]+)([\d.*]+)", _specifier(table.get("python", "*")))
            markers = [f"python_full_version {sign} '{version}'" for sign, version in pythons]
            markers += [f"({table['markers']})"] if "markers" in table else []
            if "path" in table:
                yield f"./{table['path']}{extras}"
            elif "git" in table:
                revision = next((f"@{table[key]}" for key in ("rev", "ref", "tag", "branch") if key in table), "")
                yield f"{name}{extras} @ git+{table['git']}{revision}"
            else:
                yield f"{name}{extras}{_specifier(table.get('version', '*'))}; {' and '.join(markers)}".rstrip("; ")


def _specifier(constraint: str) -> str:
    """Poetry's `^1.2` and `~1.2` as pip writes them. Of several alternatives the last, usually the newest, is taken."""
    parts = []
    for sign, version in re.findall(r"([<>=!~^]*)\s*(\d[\w.*+-]*)", constraint.rpartition("|")[2]):
        numbers = [int(number) for number in re.findall(r"\d+", version)][:3]
        if sign in ("^", "~"):
            first_not_zero = next((at for at, number in enumerate(numbers) if number), len(numbers) - 1)
            at = first_not_zero if sign == "^" else min(1, len(numbers) - 1)
            parts += [f">={version.removesuffix('.*')}", f"<{'.'.join(map(str, [*numbers[:at], numbers[at] + 1]))}"]
        else:
            parts.append(f"{'==' if sign in ('', '=') else sign}{version}")
    return ",".join(parts)
