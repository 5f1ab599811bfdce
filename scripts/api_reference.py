"""Writes docs/api.md from the docstrings: python -m scripts.api_reference"""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

PAGE = Path(__file__).resolve().parents[1] / "docs" / "api.md"
MODULES = ("linrl", "linrl.features.transforms", "linrl.parts", "linrl.lanes", "linrl.deep")


def public_objects(module_name: str) -> Iterator[tuple[str, Any]]:
    module = import_module(module_name)
    for name in module.__all__:
        value = getattr(module, name)
        if (inspect.isclass(value) or inspect.isfunction(value)) and value.__module__.startswith("linrl"):
            yield name, value


def parameters(function: Any) -> list[inspect.Parameter]:
    found = inspect.signature(function).parameters.values()
    return [item.replace(annotation=item.empty) for item in found if item.name not in ("self", "cls")]


def call(name: str, function: Any) -> str:
    return f"{name}{inspect.Signature(parameters(function))}"


def markdown(docstring: str) -> str:
    """Of a docstring in the Google style."""
    opening, *sections = re.split(r"^(\w+):\n", docstring, flags=re.MULTILINE)
    pieces = [opening.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        body = textwrap.dedent(body).strip()
        if title == "Example":
            pieces.append(f"```pycon\n{body}\n```")
        elif title in ("Args", "Attributes"):
            pieces.append(re.sub(r"^([*\w]+):", r"- `\1`:", re.sub(r"\n +", " ", body), flags=re.MULTILINE))
        else:
            pieces.append(f"{title}: {body}")
    return "\n\n".join(pieces)


def members(kind: type) -> Iterator[str]:
    """Its own public attributes, properties and methods that have a docstring."""
    body = ast.parse(inspect.getsource(kind)).body[0].body  # type: ignore[attr-defined]
    for node, following in pairwise([*body, None]):
        if isinstance(node, ast.AnnAssign) and isinstance(following, ast.Expr):
            yield f"- `{ast.unparse(node.target)}`: {' '.join(ast.literal_eval(following.value).split())}"
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("_") and ast.get_docstring(node):
            member = getattr(kind, node.name)
            title = call(node.name, member) if callable(member) else node.name
            yield f"- `{title}`: {textwrap.indent(markdown(ast.get_docstring(node) or ''), '  ').strip()}"


def entry(name: str, value: Any) -> str:
    docstring = inspect.getdoc(value) or ""
    is_called = inspect.isfunction(value) or ("\nArgs:" in docstring and not issubclass(value, Exception))
    pieces = [f"### {name}", f"`{call(name, value)}`" if is_called else "", markdown(docstring)]
    if inspect.isclass(value):
        pieces.append("\n".join(members(value)))
    return "\n\n".join(filter(None, pieces))


def page() -> str:
    pieces = ["# API reference", "`python -m scripts.api_reference` makes this page from the docstrings."]
    shown = set()
    for module_name in MODULES:
        pieces.append(f"## {module_name}")
        for name, value in public_objects(module_name):
            pieces.append(f"### {name}\n\nAs in `linrl`, above." if value in shown else entry(name, value))
            shown.add(value)
    return "\n\n".join(pieces) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
