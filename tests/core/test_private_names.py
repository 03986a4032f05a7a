"""The source uses no other library's private names, apart from Numba's in compiled.py."""

import ast
import importlib
import inspect
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TREES = {
    path: ast.parse(path.read_text("utf-8"))
    for top in ("mixreg", "plugins", "validation")
    for path in (ROOT / top).rglob("*.py")
    if path != ROOT / "mixreg" / "compute" / "compiled.py"
}
# Public in spite of the underscore: a named tuple's methods, and Jupyter's protocol.
PRIVATE = re.compile(r"_(?!_|$|(replace|asdict|fields|make|repr_\w+_)$)")


def defined_in(tree):
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name) | ast.ClassDef(name) | ast.arg(name):
                yield name
            case ast.Name(name, ast.Store()) | ast.Attribute(ast.Name("self"), name, ast.Store()):
                yield name


def foreign_names(tree, ours):
    for node in ast.walk(tree):
        match node:
            case (
                ast.Attribute(attr=name)
                | ast.keyword(str(name))
                | ast.Call(ast.Name("getattr" | "hasattr" | "setattr"), [_, ast.Constant(name), *_])
            ) if PRIVATE.match(name) and name not in ours:
                yield name
            case ast.Import(names) | ast.ImportFrom(_, names):
                for alias in names:
                    path = f"{getattr(node, 'module', '')}.{alias.name}".strip(".")
                    hidden = any(map(PRIVATE.match, path.split("."))) or "numba.core" in path
                    if hidden and not path.startswith("mixreg"):
                        yield path


def test_no_private_name_is_imported_or_read():
    ours = {name for tree in TREES.values() for name in defined_in(tree)}
    found = [
        (path.name, name) for path, tree in TREES.items() for name in foreign_names(tree, ours)
    ]
    assert not found


def test_no_private_method_is_overridden():
    for path in TREES:
        parts = path.relative_to(ROOT).with_suffix("").parts
        if not any(isinstance(node, ast.ClassDef) and node.bases for node in TREES[path].body):
            continue
        module = importlib.import_module(".".join(parts if parts[0] == "mixreg" else parts[1:]))
        for _, kind in inspect.getmembers(module, inspect.isclass):
            names = {True: set(), False: set()}
            for base in kind.__mro__:
                for name, value in vars(base).items():
                    if inspect.isfunction(value) and PRIVATE.match(name):
                        names[value.__module__.startswith("mixreg")].add(name)
            assert not names[True] & names[False], kind


@pytest.mark.parametrize(
    "code",
    [
        "from sklearn.cluster._dbscan_inner import dbscan_inner",
        "from sklearn.utils.validation import _num_samples",
        "from numba.core import cgutils",
        "import scipy._lib",
        "parser._option_string_actions",
        "getattr(frame, '_mgr')",
        "kernel(_nrt=False)",
    ],
)
def test_each_way_is_noticed(code):
    assert list(foreign_names(ast.parse(code), set()))
