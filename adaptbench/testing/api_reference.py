"""The reference of every public class, function and hook, drawn from the source."""

import ast
import inspect
import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from itertools import zip_longest
from types import ModuleType

import adaptbench
from adaptbench.testing.manual import as_markdown

_CORE = ("base", "data", "stats", "methods", "registry", "engine", "results", "report", "testing")
_TOOLKIT = ("toolkit.dsp", "toolkit.gmm", "toolkit.hmm", "toolkit.networks")
PUBLIC_PACKAGES = tuple(f"adaptbench.{name}" for name in (*_CORE, *_TOOLKIT))

_INTRODUCTION = """# Python reference

<!-- Generated from the source: python -m adaptbench.testing.reference docs -->

Every public name, by the package that it is imported from. A name marked * can also be imported from
`adaptbench` itself. Anything in a deeper module is private. [plugins.md](plugins.md) shows how they are used.
"""


def api_reference() -> str:
    lines = [_INTRODUCTION]
    for name in PUBLIC_PACKAGES:
        package = import_module(name)
        lines += [f"## {name}", "", as_markdown(inspect.getdoc(package) or ""), ""]
        for public in package.__all__:
            lines += _entry(package, public)
    return "\n".join([*lines, "## adaptbench", "", *_entry(import_module("adaptbench.runner"), "run")])


def _entry(module: ModuleType, name: str) -> Iterator[str]:
    node, doc = _definition(module, name)
    yield from (
        f"### {name}" + (" \\*" if name in adaptbench.__all__ else ""),
        "",
        f"`{_signature(node)}`",
        "",
    )
    if doc:
        yield from (as_markdown(doc), "")
    members = list(_definitions(node.body)) if isinstance(node, ast.ClassDef) else []
    for member, inner, text in members:
        if not member.startswith("_") and member != "model_config":
            yield f"- `{_signature(inner)}`" + (f": {as_markdown(' '.join(text.split()))}" if text else "")
    if members:
        yield ""


def _definition(module: ModuleType, name: str) -> tuple[ast.stmt, str]:
    """Where the module has the name from, following its imports."""
    body = _parsed(module).body
    for found, node, doc in _definitions(body):
        if found == name:
            return node, doc
    imports = (node for node in body if isinstance(node, ast.ImportFrom))
    origin = next(node.module for node in imports if any(alias.name == name for alias in node.names))
    return _definition(import_module(origin or ""), name)


@cache
def _parsed(module: ModuleType) -> ast.Module:
    return ast.parse(inspect.getsource(module))


def _definitions(body: list[ast.stmt]) -> Iterator[tuple[str, ast.stmt, str]]:
    """Each name, its statement and its docstring, which for a value stands below it."""
    for node, below in zip_longest(body, body[1:]):
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            yield node.name, node, ast.get_docstring(node) or ""
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.target if isinstance(node, ast.AnnAssign) else node.targets[0]
            said = below.value if isinstance(below, ast.Expr) else None
            yield ast.unparse(target), node, inspect.cleandoc(ast.literal_eval(said)) if said else ""


def _signature(node: ast.stmt) -> str:
    if isinstance(node, ast.ClassDef):
        return f"class {node.name}({', '.join(map(ast.unparse, node.bases))})".removesuffix("()")
    if isinstance(node, ast.FunctionDef):
        result = ast.unparse(node.returns) if node.returns else "None"
        if any("property" in ast.unparse(each) for each in node.decorator_list):
            return f"{node.name}: {result}"
        return f"{node.name}({re.sub(r'^(self|cls)(, |$)', '', ast.unparse(node.args))}) -> {result}"
    whole = ast.unparse(node)
    return whole if len(whole) <= 100 and "`" not in whole else whole.partition(" = ")[0]
