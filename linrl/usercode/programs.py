"""Runs a user's Python file, and the modules beside it that it imports, from a copy held in memory.

So the code that runs is the code that was hashed, an edit takes effect at the next load, two files of
one name do not meet in `sys.modules`, and a worker that cannot see the files can be sent the copy.
"""

import atexit
import builtins
import hashlib
import importlib
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.abc import SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import resolve_name, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

from linrl.base.errors import InputError, own_code_error, unknown
from linrl.usercode.held_data import HeldData
from linrl.usercode.imports import (
    Source,
    follow,
    import_roots,
    is_installed,
    is_linrl_or_python,
    lineage,
    read_module,
    top_level,
)
from linrl.usercode.inputs import Inputs

_programs: dict[str, "Program"] = {}
_loading = threading.RLock()


class Program:
    """A user's file and its local modules. They are imported as `<package>.<their own name>`."""

    constants: str | None
    """A hash of the data that its modules held once loaded, which numba freezes into compiled code."""

    def __init__(
        self, package: str, entry: str, sources: Mapping[str, Source], roots: Sequence[Path]
    ) -> None:
        self.package, self.entry, self.sources, self.roots = package, entry, sources, roots
        self._importlib = ModuleType("importlib")
        vars(self._importlib).update(
            __getattr__=lambda name: getattr(importlib, name), import_module=self._import_module
        )
        self._start_afresh()

    def __reduce__(self) -> tuple[Any, ...]:
        return _loaded, (self.entry, self.sources, self.roots)

    @property
    def modules(self) -> dict[str, ModuleType]:
        """Those that have been imported so far."""
        names = {name: f"{self.package}.{name}" for name in list(self._available)}
        return {name: sys.modules[full] for name, full in names.items() if full in sys.modules}

    def load(self) -> ModuleType:
        with _loading:
            module = importlib.import_module(f"{self.package}.{self.entry}")
            if self.constants is None:
                self.constants = HeldData(self.modules, self.package, with_history=False).digest()
            return module

    def refresh(self) -> None:
        """If something that its modules have read has changed, the next `load` runs them again."""
        with _loading:
            if not self.inputs.refresh():
                for name in [name for name in sys.modules if top_level(name) == self.package]:
                    del sys.modules[name]
                self._start_afresh()

    def _start_afresh(self) -> None:
        self.inputs = Inputs(self.package, self.sources[self.entry].path.parent)
        self.constants = None
        self._available = dict(self.sources)

    def _holds(self, name: str) -> bool:
        return any(name in lineage(module) for module in list(self._available))

    def _adopt(self, name: str) -> None:
        """Take in a local module that no import statement names. Its files count as data."""
        roots = [root for root in (*self.roots, *import_roots(name)) if not is_installed(root)]
        if not name or is_linrl_or_python(name) or name in self._available:
            return
        if source := read_module(name, roots):
            for module, found in follow({name: source}, partial(read_module, roots=roots)).items():
                if module not in self._available:
                    self._available[module] = found
                    self.inputs.note(f"file {found.path}")

    def find_spec(self, full_name: str) -> ModuleSpec | None:
        name = full_name.partition(".")[2]
        if name and not self._holds(name):
            self._adopt(name)
        if name in self._available:
            return spec_from_loader(full_name, _Loader(self, self._available[name]))
        is_folder = self._holds(name) or any(root.joinpath(*name.split(".")).is_dir() for root in self.roots)
        return ModuleSpec(full_name, None, is_package=True) if is_folder or not name else None

    def import_(self, name: str, scope: Any = None, _: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        """`__import__` for its modules."""
        if level or top_level(name) in sys.stdlib_module_names or not self._holds(top_level(name)):
            module = builtins.__import__(name, scope, None, fromlist, level)
            return self._importlib if module is importlib else module
        module = builtins.__import__(f"{self.package}.{name}", scope, None, fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{top_level(name)}"]

    def _import_module(self, name: str, package: str | None = None) -> ModuleType:
        """`importlib.import_module` for its modules."""
        name = resolve_name(name, package).removeprefix(f"{self.package}.")
        self._adopt(name)
        return importlib.import_module(f"{self.package}.{name}" if self._holds(name) else name)


class _Finder:
    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        program = _programs.get(top_level(fullname))
        return program.find_spec(fullname) if program else None


class _Loader(SourceLoader):
    def __init__(self, program: Program, source: Source) -> None:
        self.program, self.source = program, source

    def get_filename(self, name: str | None = None) -> str:
        return str(self.source.path)

    def get_data(self, path: str) -> bytes:
        return self.source.text if path == self.get_filename() else Path(path).read_bytes()

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": self.program.import_}
        if b"numba" not in self.source.text:
            return super().exec_module(module)
        # What numba caches for the user's own @njit has this load's data frozen in, so no other may find it.
        from numba import config

        usual = config.CACHE_DIR
        config.CACHE_DIR = tempfile.mkdtemp(prefix="linrl-")
        atexit.register(shutil.rmtree, config.CACHE_DIR, ignore_errors=True)
        try:
            super().exec_module(module)
        finally:
            config.CACHE_DIR = usual


def program_of(definition: Any) -> Program | None:
    """The program in which this class or function was defined, if any."""
    return _programs.get(top_level(definition.__module__))


def load_definition(reference: str, kind: str, fits: Callable[[Any], bool]) -> tuple[Any, str]:
    """What `file.py`, `package.module` or either with `:name` refers to, and a name to show for it.

    Without `:name`, the module must define one public thing that `fits`; `kind` describes such things.
    """
    named = re.fullmatch(r"(.*):(\w+)", reference, re.DOTALL)
    place, chosen = named.groups() if named else (reference, "")
    program = _file_program(place) if place.endswith(".py") else _module_program(place)
    try:
        module = program.load() if program else importlib.import_module(place)
    except (Exception, SystemExit) as error:
        raise own_code_error(error, f"loading {place}") from error
    fitting = {key: value for key, value in vars(module).items() if fits(value) and not key.startswith("_")}
    own = {
        key: value for key, value in fitting.items() if getattr(value, "__module__", "") == module.__name__
    }
    if not chosen and len(own) != 1:
        choices = f"several ({', '.join(own)}); choose one as {place}:{next(iter(own))}" if own else "none"
        raise InputError(f"{place} should define one {kind}, and defines {choices}")
    chosen = chosen or next(iter(own))
    if not hasattr(module, chosen):
        raise unknown(f"name in {place}:", chosen, fitting)
    if not fits(getattr(module, chosen)):
        raise InputError(f"{reference} is not a {kind}")
    stem = Path(place).stem if place.endswith(".py") else place.rpartition(".")[2]
    return getattr(module, chosen), stem if list(own) == [chosen] else chosen


def _file_program(place: str) -> Program:
    path = Path(place).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"cannot read {place}: no such file")
    root = next((folder for folder in path.parents if not (folder / "__init__.py").exists()), path.parent)
    parts = path.relative_to(root).with_suffix("").parts
    entry = ".".join(part.replace(".", "_") for part in parts).removesuffix(".__init__")
    return _program(entry, Source(path, path.read_bytes()), [path.parent, root, Path.cwd()])


def _module_program(name: str) -> Program | None:
    """None for an installed module, which is imported in the ordinary way."""
    roots = [Path.cwd(), *import_roots(name)]
    source = read_module(name, roots)
    if source is None:
        raise InputError(f"found no module {name} in this folder or on Python's path")
    return None if is_installed(source.path) or top_level(name) == "linrl" else _program(name, source, roots)


def _program(entry: str, source: Source, roots: list[Path]) -> Program:
    roots = [root for root in roots if not is_installed(root)]
    program = _registered(entry, follow({entry: source}, partial(read_module, roots=roots)), roots)
    program.refresh()
    return program


def _registered(entry: str, sources: Mapping[str, Source], roots: Sequence[Path]) -> Program:
    sources = dict(sorted(sources.items()))
    package = f"linrl_own_{hashlib.sha256(repr((entry, sources)).encode()).hexdigest()[:20]}"
    with _loading:
        if not _programs:
            sys.meta_path.insert(0, _Finder())
        if package not in _programs:
            _programs[package] = Program(package, entry, sources, roots)
        _programs[package].roots = roots
    return _programs[package]


def _loaded(entry: str, sources: Mapping[str, Source], roots: Sequence[Path]) -> Program:
    program = _registered(entry, sources, roots)
    program.load()
    return program
