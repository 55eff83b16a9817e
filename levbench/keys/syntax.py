"""What a Python file does, as against how it is written."""

import ast
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, NamedTuple

_IMPORTERS = ast.Import, ast.ImportFrom, ast.Call


class Syntax(NamedTuple):
    """One file's code, less its comments, docstrings, layout and report sections."""

    digest: str
    imports: frozenset[str]  # dotted names, whose last part may be no module
    strings: frozenset[str]


def syntax_of(path: Path, package: str = "") -> Syntax:
    """Read a module without running it. `package` is what its relative imports start from."""
    if path.suffix != ".py":  # an extension module
        return Syntax(sha256(path.read_bytes()).hexdigest(), frozenset(), frozenset())
    syntax = _parse(path.read_bytes())
    names = (name for name in syntax.imports if package or not name.startswith("."))
    return syntax._replace(imports=frozenset(resolve_name(name, package) for name in names))


@cache
def _parse(text: bytes) -> Syntax:
    """Relative imports keep their leading dots here."""
    tree = _WithoutProse().visit(ast.parse(text))
    nodes = list(ast.walk(tree))
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    importers = (node for node in nodes if isinstance(node, _IMPORTERS))
    return Syntax(
        digest=sha256(ast.unparse(tree).encode(errors="backslashreplace")).hexdigest(),
        imports=frozenset(name for node in importers for name in _imported_by(node)),
        strings=frozenset(value for value in constants if isinstance(value, str)),
    )


class _WithoutProse(ast.NodeTransformer):
    """Drops what cannot change a measurement. Parsing has dropped the comments already."""

    def visit(self, node: ast.AST) -> Any:
        return node if isinstance(node, ast.expr) else super().visit(node)  # holds no statement

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node  # a docstring, or `...`

    def visit_Pass(self, node: ast.Pass) -> None:
        return None  # a docstring may take its place

    def visit_If(self, node: ast.If) -> ast.AST:
        if ast.unparse(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING"):
            node.body = []
        return self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        names = node.name, *map(ast.unparse, node.bases)
        if any(name.endswith(("Task", "Section")) for name in names):
            node.body = [each for each in node.body if getattr(each, "name", "") != "report"]
        return self.generic_visit(node)


def _imported_by(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        base = "." * node.level + (f"{node.module}." if node.module else "")
        yield from (base + alias.name for alias in node.names)
    elif isinstance(node, ast.Call):
        called = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        given = node.args[:1] if called.endswith("import_module") else []
        names = (str(name.value) for name in given if isinstance(name, ast.Constant))
        yield from (name for name in names if not name.startswith("."))
