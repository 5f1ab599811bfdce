"""Reads Python files and follows their import statements, without running them."""

import ast
import importlib.util
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from linrl.base.paths import PACKAGE

_LIBRARY_FOLDERS = (Path(ast.__file__).parent, PACKAGE)


class Source(NamedTuple):
    path: Path
    text: bytes

    @property
    def is_package(self) -> bool:
        return self.path.name == "__init__.py"


def read_module(name: str, roots: Sequence[Path]) -> Source | None:
    """The module of this dotted name in the first root that holds it."""
    for root in roots:
        stem = root.joinpath(*name.split("."))
        for path in (stem / "__init__.py", stem.with_suffix(".py")):
            if path.is_file():
                return Source(path, path.read_bytes())
    return None


def import_roots(name: str) -> list[Path]:
    """The folders from which Python would import this module's top-level package."""
    try:
        spec = importlib.util.find_spec(top_level(name))
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    places = spec.submodule_search_locations or ([str(spec.origin)] if spec.has_location else [])
    return [Path(place).absolute().parent for place in places]


def top_level(name: str) -> str:
    return name.partition(".")[0]


def is_linrl_or_python(name: str) -> bool:
    return top_level(name) == "linrl" or top_level(name) in sys.stdlib_module_names


def is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def is_library(path: Path) -> bool:
    """Whether it belongs to an installed package, to Python or to linrl."""
    return is_installed(path) or any(map(path.is_relative_to, _LIBRARY_FOLDERS))


def follow(start: Mapping[str, Source], read: Callable[[str], Source | None]) -> dict[str, Source]:
    """`start` and all that it imports and `read` finds, apart from linrl and the standard library."""
    found, pending, tried = dict(start), list(start), set(start)
    while pending:
        module = pending.pop()
        for name in (*lineage(module), *_imported(module, found[module])):
            if name not in tried and not is_linrl_or_python(name) and (source := read(name)):
                found[name] = source
                pending.append(name)
            tried.add(name)
    return found


def lineage(name: str) -> list[str]:
    """a, a.b and a.b.c for a.b.c."""
    return list(accumulate(name.split("."), "{}.{}".format))


def names_in(node: ast.AST, package: str) -> Iterator[str]:
    """The modules that a statement in `package` may import."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        above = package.rsplit(".", node.level - 1)[0] if node.level else ""
        base = ".".join(filter(None, [above, node.module]))
        yield from filter(None, [base, *(f"{base}.{alias.name}".lstrip(".") for alias in node.names)])


@cache
def _imported(module: str, source: Source) -> list[str]:
    try:
        tree = ast.parse(source.text)
    except (SyntaxError, ValueError):  # Running it will say so, with the place.
        return []
    package = module if source.is_package else module.rpartition(".")[0]
    names = [name for node in ast.walk(tree) for name in names_in(node, package)]
    return [ancestor for name in names for ancestor in lineage(name)]
