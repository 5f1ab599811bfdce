import sys

import pytest

from linrl import InputError
from linrl.lanes import Arena
from linrl.lanes.kernels import Compiled
from linrl.usercode.programs import load_definition
from linrl.usercode.sources import code_digest
from tests.own_files import python, write

RADIUS = """
    import os
    from typing import NamedTuple
    from linrl import kernel
    from part import base

    SHIFT = float(os.environ.get("SHIFT", 0))

    class Radius(NamedTuple):
        scale: float

        @kernel
        def at(self):
            return self.scale * base() + SHIFT
"""


def part(folder, value):
    write(folder / "radius.py", RADIUS)
    write(folder / "part.py", f"from linrl import kernel\n@kernel\ndef base(): return {value}")


def load(path):
    return load_definition(str(path), "class", lambda value: isinstance(value, type))[0]


def test_compiled_code_is_never_stale_nor_another_files(tmp_path, monkeypatch):
    for folder, value in [("a", 1), ("b", 2), ("a", 3), ("c", 3), ("a", 1)]:
        part(tmp_path / folder, value)
        assert Compiled(load(tmp_path / folder / "radius.py")(10.0)).at() == 10 * value
    # Another process finds all that on disk. In it, a constant that numba freezes has another value.
    part(tmp_path / "b", 4)
    monkeypatch.setenv("SHIFT", "0.5")
    printed = python(
        """
        from tests.test_programs import Compiled, load
        print([Compiled(load(f"{folder}/radius.py")(10.0)).at() for folder in "abc"])
        """,
        tmp_path,
    )
    assert printed.strip() == "[10.5, 40.5, 30.5]"


def test_a_module_that_python_imported_counts_only_if_it_has_not_changed_since(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "lib")
    write(tmp_path / "lib" / "far_away.py", "X = 1")
    near = load(write(tmp_path / "near.py", "import far_away\nclass Near: pass"))
    del sys.modules["far_away"]
    assert code_digest(near) is None

    class Later:
        def create_time(self):
            return float("inf")

    monkeypatch.setattr("linrl.usercode.sources.psutil.Process", Later)
    before = code_digest(near)
    write(tmp_path / "lib" / "far_away.py", "X = 2")
    assert None is not before != code_digest(near)


def test_a_module_that_importlib_loads_follows_edits(tmp_path):
    write(tmp_path / "lab" / "__init__.py", "")
    path = write(
        tmp_path / "lab" / "a.py",
        "import importlib\nclass A: value = importlib.import_module('.hidden', __package__).VALUE",
    )
    for value in (1, 2):
        write(tmp_path / "lab" / "hidden.py", f"VALUE = {value}")
        assert load(path).value == value


def test_a_file_may_have_the_name_of_a_standard_module(tmp_path):
    path = write(tmp_path / "random.py", "import random\nclass Draw: source = random")
    assert load(path).source is sys.modules["random"]


def test_a_users_own_cached_numba_code_follows_edits_to_its_callees(tmp_path):
    write(
        tmp_path / "a.py", "from numba import njit\nfrom b import g\n@njit(cache=True)\ndef f(): return g()"
    )
    write(tmp_path / "main.py", "from a import f\nclass Result: value = f()")
    for value in (1, 2):
        write(tmp_path / "b.py", f"from numba import njit\n@njit\ndef g(): return {value}")
        assert load(tmp_path / "main.py").value == value


def test_a_users_own_cached_numba_code_follows_its_data(tmp_path):
    text = """
        import numba, pathlib
        X = int(pathlib.Path(__file__).with_name("x.txt").read_text())
        @numba.njit(cache=True)
        def f(): return X
        class Result: value = f()
        """
    for value in (1, 2):
        write(tmp_path / "x.txt", str(value))
        assert load(write(tmp_path / "main.py", text)).value == value


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("return min(table[0], table[1])", r"rule\.py, line 7: it cannot do min\(Lanes"),
        ("return 1 if table[0] > 0 else 2", r"rule\.py, line 7: it cannot do bool\(Lanes"),
        ("return self.plain()", "Unknown attribute 'plain'"),
    ],
)
def test_a_kernel_that_does_not_compile_gets_one_line(tmp_path, line, message):
    text = f"""\
        import typing
        from linrl import kernel
        class Rule(typing.NamedTuple):
            def plain(self): return 0
            @kernel
            def apply(self, table):
                {line}
        """
    with pytest.raises(InputError, match=f"^Rule does not compile.*{message}.*linrl.lanes.*$"):
        Compiled(load(write(tmp_path / "rule.py", text))()).apply(Arena([0, 1]).zeros(2))
