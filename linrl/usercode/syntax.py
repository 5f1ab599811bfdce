"""Hashes of Python code that ignore comments, docstrings and layout, and follow its imports from linrl."""

import ast
import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import linrl
from linrl.base.arrays import digest
from linrl.base.paths import PACKAGE
from linrl.usercode.imports import lineage, names_in, top_level


def _module_name(path: Path) -> str:
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


# Read at import, so that an edit made while this process runs cannot be credited to the code it runs.
_LINRL_TEXTS = {_module_name(path): path.read_bytes() for path in PACKAGE.rglob("*.py")}
del _LINRL_TEXTS["linrl"]  # It only says which module defines each public name.

_DECIDE_NO_CURVE = {"linrl.base.errors", "linrl.base.limits", "linrl.usercode.sources"}
_REGISTRY_ENTRY = re.compile(r"(linrl(?:\.\w+)+):\w+")


class _Syntax(NamedTuple):
    digest: str
    nodes: list[ast.AST]
    """Those of the code that runs."""


@cache
def users_code_digest(texts: tuple[bytes, ...]) -> str:
    """A hash of a user's modules and of the modules of linrl that they use."""
    modules = [_parse(text) for text in texts]
    nodes = [node for module in modules for node in module.nodes]
    used = {module for name in _linrl_names(nodes) for module in _modules_behind(name)}
    return digest([*(module.digest for module in modules), linrl_code_digest(used)])


def linrl_code_digest(modules: Iterable[str]) -> str:
    """A hash of these modules of linrl and of all that they import from it."""
    return digest((module, _linrl_module(module)[0]) for module in sorted(with_imports(modules)))


def with_imports(modules: Iterable[str]) -> set[str]:
    """These modules of linrl and all that they import from it, directly or not."""
    found, pending = set[str](), set(modules)
    while pending:
        found |= pending
        pending = {imported for module in pending for imported in _linrl_module(module)[1]} - found
    return found


@cache
def _linrl_module(module: str) -> tuple[str, set[str]]:
    """Its hash, and the modules of linrl that it imports or lists in a registry."""
    syntax, names = _parse(_LINRL_TEXTS[module]), set[str]()
    for node in syntax.nodes:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            names.update(names_in(node, ""))
        elif type(node) is ast.Constant and (entry := _REGISTRY_ENTRY.fullmatch(str(node.value))):
            names.add(entry[1])
    return syntax.digest, (names & _LINRL_TEXTS.keys()) - _DECIDE_NO_CURVE


def _linrl_names(nodes: list[ast.AST]) -> Iterator[str]:
    """The dotted names within linrl that a user's code imports, reads or spells out in a string."""
    aliases = {("linrl", "linrl")}
    for node in nodes:
        if isinstance(node, ast.Import):
            aliases |= {(alias.asname, alias.name) for alias in node.names if alias.asname}
            yield from (alias.name for alias in node.names if alias.name.startswith("linrl."))
        elif isinstance(node, ast.ImportFrom) and top_level(node.module or "") == "linrl":
            for alias in node.names:
                name = f"{node.module}.{alias.name}".removesuffix(".*")
                aliases.add((alias.asname or alias.name, name))
                yield name
        elif isinstance(node, ast.Constant) and re.fullmatch(r"linrl([.:][\w.:]*)?", str(node.value)):
            yield str(node.value).replace(":", ".").rstrip(".")

    # Of a.b.c, only the whole counts as a use: a and a.b alone would stand for all that they hold.
    owners = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    uses = {_dotted_name(node) for node in nodes if node not in owners}
    for alias_name, target in aliases:
        for use in uses:
            if top_level(target) == "linrl" and alias_name in use:
                yield ".".join([target, *use[use.index(alias_name) + 1 :]])


def _dotted_name(node: ast.AST) -> tuple[str, ...]:
    if isinstance(node, ast.Attribute):
        return (*_dotted_name(node.value), node.attr)
    return (node.id,) if isinstance(node, ast.Name) else ()


def _modules_behind(name: str) -> set[str]:
    """The modules that may define a dotted name. A package, or an unknown name, stands for all below it."""
    public_name = top_level(name.removeprefix("linrl."))
    if public_name in linrl._HOMES:
        name = f"linrl.{linrl._HOMES[public_name]}.{public_name}"
    above = {module for module in lineage(name) if module in _LINRL_TEXTS}
    if not above:
        return set(_LINRL_TEXTS)
    return above | {module for module in _LINRL_TEXTS if module.startswith(f"{name}.")}


def _parse(text: bytes) -> _Syntax:
    """Unlike `ast.dump`, this leaves out empty fields, which differ between versions of Python."""
    try:
        nodes: list[ast.AST] = [ast.parse(text)]
    except (SyntaxError, ValueError):  # Running it will say so, with the place.
        return _Syntax(hashlib.sha256(text).hexdigest(), [])
    words = []
    for node in nodes:  # The list grows by each node's children.
        words.append(type(node).__name__)
        for field in _fields(node._fields):
            value = getattr(node, field)
            for item in _effective(value, node) if type(value) is list else (value,):
                if isinstance(item, ast.AST):
                    words.append(field)
                    nodes.append(item)
                elif value is not None:
                    words.append(f"{field}={item!a}")
    return _Syntax(hashlib.sha256("\n".join(words).encode()).hexdigest(), nodes)


@cache
def _fields(fields: tuple[str, ...]) -> list[str]:
    """`ctx` follows from a node's place, and `kind` is the u of u"text"."""
    return [field for field in fields if field not in ("ctx", "kind")]


def _effective(items: list[object], parent: ast.AST) -> list[object]:
    """Without docstrings, `pass`, and the empty strings that Python 3.12 puts in f-strings."""
    if type(parent) is ast.JoinedStr:
        return [item for item in items if not (type(item) is ast.Constant and item.value == "")]
    return [
        item
        for item in items
        if not (type(item) is ast.Pass or (type(item) is ast.Expr and type(item.value) is ast.Constant))
    ]
