"""Prints, as JSON, what the setup.py of the current folder passes to `setup`.

This file is run as a script, in a container with no network. No package is installed there, so a mock stands in for
each one that setup.py imports.
"""

import contextlib
import json
import runpy
import sys
from importlib.machinery import ModuleSpec
from typing import Any
from unittest.mock import MagicMock

WANTED = ("name", "python_requires", "install_requires", "setup_requires", "tests_require", "extras_require")
passed: dict[str, Any] = {}


def setup(**arguments: Any) -> None:
    passed.update({key: arguments.get(key) for key in WANTED})
    passed["ext_modules"] = bool(arguments.get("ext_modules") or arguments.get("cffi_modules"))


class MockImporter:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        # The standard library tries to import modules that are not there, and has to be told so.
        caller = sys._getframe(1)
        while caller.f_back and "importlib" in caller.f_code.co_filename:
            caller = caller.f_back
        if caller.f_globals.get("__name__", "").partition(".")[0] in sys.stdlib_module_names:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> MagicMock:
        return MagicMock(setup=setup, __path__=[], __version__="99")

    def exec_module(self, module: object) -> None:
        """A mock has no code to run."""


def plain(value: object) -> list[object] | None:
    return sorted(value) if isinstance(value, set) else None


if __name__ == "__main__":
    sys.meta_path.append(MockImporter())
    sys.argv, sys.path[:0] = ["setup.py", "egg_info"], ["."]
    with contextlib.suppress(BaseException), contextlib.redirect_stdout(sys.stderr):
        runpy.run_path("setup.py", run_name="__main__")
    sys.stdout.write(f"\n{json.dumps(passed, default=plain)}")
