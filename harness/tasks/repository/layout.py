"""What each file of a repository is for, as its path tells. Patterns are those of .gitignore."""

import posixpath
import re
from collections.abc import Callable, Collection, Sequence
from fnmatch import translate

TESTS = (
    *("test/", "tests/", "Tests/", "__tests__/", "*_tests/", "*-tests/", "*.Tests/", "unittests/", "/testing/"),
    *("/spec/", "testdata/", "test_data/", "test-data/", "__snapshots__/", "__mocks__/", "__fixtures__/"),
    *("test_*.py", "tests.py", "*_tests.py", "/test.*", "/tests.*", "*_test.*", "*.test.*", "*.spec.*", "*_spec.rb"),
    # Configuration that serves only the tests.
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
    *("jest.config.*", "jest.setup.*", "vitest.config.*", "vitest.setup.*", "vitest.workspace.*", ".mocharc*"),
    *("ava.config.*", ".taprc", "karma.conf.*", ".rspec", "phpunit.xml*", "nextest.toml"),
)
CONFIGURATION = (
    *("pyproject.toml", "setup.cfg", "tox.ini", "package.json", ".npmrc", "vite.config.*", "babel.config.*"),
    *(".babelrc*", "Cargo.toml", ".cargo/", "go.mod", "go.sum", "go.work", "pom.xml", ".mvn/", "*.gradle"),
    "*.gradle.kts",
    # What Python, pytest or Node would load without being asked.
    *("sitecustomize*", "usercustomize*", "*.dist-info/", "*.egg-info/", "__pycache__/", "node_modules/"),
)
DEPENDENCIES = (
    *("package.json", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-*.yaml", "bun.lock*", ".npmrc"),
    *(".yarnrc*", "go.mod", "go.sum", "go.work*", "Cargo.toml", "Cargo.lock", "rust-toolchain*", "pom.xml"),
    *("*.gradle", "*.gradle.kts", "Gemfile*", "*.gemspec", "composer.json", "composer.lock", "requirements*.txt"),
)
ASIDE = (
    *("*.md", "*.rst", "/doc/", "/docs/", "CHANGE*", "AUTHORS*", "LICEN[CS]E*", "NEWS*"),
    *("/.github/", ".gitignore", "/benchmarks/", "/examples/"),
)
BUILT_FROM = (
    *("pyproject.toml", "setup.cfg", "setup.py", "meson.build", "CMakeLists.txt", "Cargo.toml"),
    *("*.c", "*.cc", "*.cpp", "*.h", "*.hpp", "*.pyx", "*.pxd", "*.pxi", "*.rs"),
)


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Whether a path, or a folder that it lies in, matches. A pattern with a `/` before its end starts at the top."""
    names, paths = [], []
    for pattern in patterns:
        bare = pattern.strip("/").removeprefix("./")
        if "/" in pattern.rstrip("/"):
            paths += [bare, bare.replace("**/", "")]
        else:
            names.append(bare)
    folders_only = {pattern.strip("/") for pattern in patterns if pattern.endswith("/")}
    file_name, folder_name = _any_of([name for name in names if name not in folders_only]), _any_of(names)
    whole = _any_of([*(path for path in paths if path not in folders_only), *(f"{path}/*" for path in paths)])

    def matches(path: str) -> bool:
        *folders, name = path.split("/")
        return bool(file_name.match(name) or whole.match(path) or any(map(folder_name.match, folders)))

    return matches


def _any_of(patterns: Sequence[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)) or "(?!)")


_is_aside = matcher(ASIDE)
_is_init = matcher(["__init__.py"])
_is_for_pytest = matcher(["test_*.py", "*_test.py", "tests.py", "*_tests.py", "conftest.py"])
# Not `tests/`, which with no test in it holds the tests' helpers.
_may_be_shipped = matcher(["test/", "*_tests/"])
needs_build = matcher(BUILT_FROM)
names_dependencies = matcher(DEPENDENCIES)


class Layout:
    def __init__(self, more_tests: Sequence[str] = (), test_command: str = "") -> None:
        self._named_as_test = matcher([*TESTS, *(each for each in more_tests if not each.startswith("!"))])
        self._excepted = matcher([each[1:] for each in more_tests if each.startswith("!")])
        words = [word.removeprefix("./") for word in re.findall(r"[\w./-]+", test_command)]
        scripts = [f"/{word}" for word in words if re.search(r"\w\.\w+$", word)]
        makefiles = ["Makefile", "GNUmakefile", "makefile", "*.mk"] if "make" in words else []
        self._configures = matcher([*CONFIGURATION, *scripts, *makefiles])
        self._programs = set(words)

    def is_test(self, path: str) -> bool:
        """The agent is given these as the commit has them, unless the tests are hidden."""
        return self._named_as_test(path) and not self._excepted(path)

    def is_restored(self, path: str) -> bool:
        """Whether the judge takes this file from the commit, whatever the agent did to it."""
        return self.is_test(path) or self._configures(path) or path in self._programs

    def is_source(self, path: str) -> bool:
        return not self.is_test(path) and not _is_aside(path)

    def modules_named_like_tests(self, files: Collection[str]) -> set[str]:
        """Those, such as `stats/t_test.py`, that lie in a Python package of the source."""
        packages = {posixpath.dirname(path) for path in filter(_is_init, files) if not self.is_restored(path)} - {""}
        modules = (path for path in files if path.endswith(".py") and posixpath.basename(path) != "conftest.py")
        return {path for path in modules if posixpath.dirname(path) in packages and self.is_test(path)}

    def packages_named_like_tests(self, files: Collection[str]) -> list[str]:
        """Python packages of the source, such as `django/test`, that hold no test. The project ships them."""
        tests = list(filter(_is_for_pytest, files))
        packages = {posixpath.dirname(path) for path in filter(_is_init, files)}
        parents = {folder for folder in (*packages, "src") if folder and not self.is_test(f"{folder}/__init__.py")}
        return sorted(
            folder
            for folder in packages
            if tests
            and posixpath.dirname(folder) in parents
            and _may_be_shipped(f"{folder}/__init__.py")
            and not any(path.startswith(f"{folder}/") for path in tests)
        )
