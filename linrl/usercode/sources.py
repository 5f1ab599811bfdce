"""Fingerprints of source code, which key both compiled kernels and stored results."""

import ast
import hashlib
import sys
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from linrl.base.paths import PACKAGE
from linrl.usercode.held_data import HeldData
from linrl.usercode.imports import (
    Source,
    follow,
    import_roots,
    is_installed,
    names_in,
    read_module,
    top_level,
)
from linrl.usercode.programs import program_of

# Read at import, so that an edit made while this process runs cannot be credited to the code it runs.
_TEXTS = {path: path.read_text("utf-8") for path in PACKAGE.rglob("*.py")}


def code_digest(*definitions: Any) -> str | None:
    """A hash of the files that define these functions or classes and of all they import from linrl.

    For a user's definition it covers their own modules and the whole of linrl. It is None if the files
    may not say what runs: see `_user_digest`.
    """
    ours = [each for each in definitions if top_level(each.__module__) == "linrl"]
    theirs = [_user_digest(each) for each in definitions if each not in ours]
    if None in theirs:
        return None
    pending = {Path(str(sys.modules[each.__module__].__file__)).resolve() for each in ours}
    seen = set(_TEXTS) if theirs else set()
    while pending := pending - seen:
        seen |= pending
        pending = {imported for path in pending for imported in _imports(path)}
    return hashlib.sha256("\0".join([*sorted(map(_text, seen)), *map(str, theirs)]).encode()).hexdigest()


def file_of(definition: Any) -> Path | None:
    """None for code in a notebook, script or function body, which may depend on any variable around it."""
    module = definition.__module__
    file = getattr(sys.modules.get(module), "__file__", None)
    is_apart = module not in ("__main__", "__mp_main__") and "<locals>" not in definition.__qualname__
    return Path(file) if file and is_apart else None


def _user_digest(definition: Any) -> str | None:
    """None without a `file_of`, and for a module that was imported in the ordinary way and has changed since
    this process began.
    """
    module, program, file = definition.__module__, program_of(definition), file_of(definition)
    # A program's learner may come from a function, but numba would freeze the variables around a kernel.
    is_learner = isinstance(definition, type) and not issubclass(definition, tuple)
    if not (file or (program and is_learner)):
        return None
    held, module = (program.sources, module.partition(".")[2]) if program else ({}, module)

    def read(name: str) -> Source | None:
        is_its_own = top_level(name) == top_level(module)
        return read_module(
            name, [root for root in import_roots(name) if is_its_own or not is_installed(root)]
        )

    try:
        sources = follow(held or {module: Source(Path(str(file)), Path(str(file)).read_bytes())}, read)
        stats = [source.path.stat() for name, source in sources.items() if name not in held]
    except OSError:
        return None
    if any(max(each.st_mtime, each.st_ctime) > psutil.Process().create_time() for each in stats):
        return None
    texts = sorted((name, source.text) for name, source in sources.items())
    if program:
        data = program.constants
    else:
        data = HeldData({"": definition}, top_level(module), with_history=False).digest()
    content = (module, definition.__qualname__, texts, data)
    return hashlib.sha256(repr(content).encode()).hexdigest()


def _text(path: Path) -> str:
    if path not in _TEXTS:
        _TEXTS[path] = path.read_text("utf-8")
    return _TEXTS[path]


@cache
def _imports(path: Path) -> list[Path]:
    modules = [name for node in ast.parse(_text(path)).body for name in names_in(node, "")]
    stems = [PACKAGE.parent.joinpath(*module.split(".")) for module in modules]
    return [
        file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py") if file in _TEXTS
    ]
