"""What each file of a repository is for, as its path tells. Patterns are those of .gitignore."""

import re
from collections.abc import Callable, Sequence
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
needs_build = matcher(BUILT_FROM)
names_dependencies = matcher(DEPENDENCIES)


class Layout:
    def __init__(self, more_tests: Sequence[str] = (), test_command: str = "") -> None:
        self.is_test = matcher([*TESTS, *more_tests])
        """The agent is given these as the commit has them, unless the tests are hidden."""
        words = [word.removeprefix("./") for word in re.findall(r"[\w./-]+", test_command)]
        scripts = [f"/{word}" for word in words if re.search(r"\w\.\w+$", word)]
        makefiles = ["Makefile", "GNUmakefile", "makefile", "*.mk"] if "make" in words else []
        self._configures = matcher([*CONFIGURATION, *scripts, *makefiles])
        self._programs = set(words)

    def is_restored(self, path: str) -> bool:
        """Whether the judge takes this file from the commit, whatever the agent did to it."""
        return self.is_test(path) or self._configures(path) or path in self._programs

    def is_source(self, path: str) -> bool:
        return not self.is_test(path) and not _is_aside(path)
