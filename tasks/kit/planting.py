"""Plants a failure in each test of a file. If one still passes, pytest has been tampered with.

The judge of mined tasks runs this file as a script, on the project's Python. So it needs no more than Python 3.9.
"""

from __future__ import annotations

import ast
import contextlib
import sys
from pathlib import Path


class Planter(ast.NodeTransformer):
    """Makes each test fail where it would have ended, so that until then it does all that the real one does."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self._in_test = False

    def plant(self, source: bytes) -> bytes:
        return ast.unparse(self.visit(ast.parse(source))).encode()

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        fixture = any(ast.unparse(each).partition("(")[0].endswith("fixture") for each in node.decorator_list)
        if node.name.startswith("test") and not fixture and not self._in_test:
            self.names.add(node.name)
            self._in_test = True
            self.generic_visit(node)
            self._in_test = False
            node.body.append(_failure())
        return node

    def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> ast.AST:
        return self.visit_FunctionDef(node)

    def visit_Return(self, node: ast.Return) -> ast.AST:
        return _failure()


def _failure() -> ast.stmt:
    return ast.parse("assert 0 == 1").body[0]


if __name__ == "__main__":
    for file in map(Path, sys.argv[1:]):
        planter = Planter()
        # Tests may keep broken code as data.
        with contextlib.suppress(SyntaxError, ValueError, OSError, RecursionError):
            planted = planter.plant(file.read_bytes())
            if planter.names:
                file.write_bytes(planted)
