"""What a Python file does, as against how it is written."""

import ast
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple


class Syntax(NamedTuple):
    """One file's code, less its comments, docstrings, layout and report sections."""

    digest: str
    imports: frozenset[str]  # dotted names, whose last part may be no module
    strings: frozenset[str]


def syntax_of(path: Path, package: str = "") -> Syntax:
    """Read a module without running it. `package` is what its relative imports start from."""
    if path.suffix != ".py":  # an extension module
        return Syntax(sha256(path.read_bytes()).hexdigest(), frozenset(), frozenset())
    return _parse(path.read_bytes(), package)


@cache
def _parse(text: bytes, package: str) -> Syntax:
    tree = _WithoutProse().visit(ast.parse(text))
    nodes = list(ast.walk(tree))
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    return Syntax(
        digest=sha256(ast.unparse(tree).encode(errors="backslashreplace")).hexdigest(),
        imports=frozenset(name for node in nodes for name in _imported_by(node, package)),
        strings=frozenset(value for value in constants if isinstance(value, str)),
    )


class _WithoutProse(ast.NodeTransformer):
    """Drops what cannot change a measurement. Parsing has dropped the comments already."""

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


def _imported_by(node: ast.AST, package: str) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and (package or not node.level):
        base = resolve_name("." * node.level + (node.module or ""), package)
        yield from (f"{base}.{alias.name}" for alias in node.names)
    elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
        yield from (str(name.value) for name in node.args[:1] if isinstance(name, ast.Constant))
