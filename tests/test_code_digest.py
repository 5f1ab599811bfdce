"""A result's hash follows the code that decides its curve, and nothing else in the files."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import linrl
from linrl.usercode import syntax
from tests.own_files import ROOT, learner, write

SAMPLE = '''
class Box:
    """A docstring."""
    size: int = 3
    """An attribute's docstring."""

    def show(self, *, width=None, fill):
        return f"{self.size:>{width}} {fill!r:}é" "!", {**fill, 1: None}  # A comment.
'''


def hash_of(text):
    return syntax.users_code_digest((text.encode(),))


def test_the_hash_is_the_same_on_every_python():
    assert hash_of(SAMPLE)[:16] == "deabf345d99c9880"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("A docstring.", "Another."),
        ('    """An attribute\'s docstring."""\n', ""),
        ("  # A comment.", ""),
        ("= 3", "= (\n0x3\n)"),
        ('"!"', "'!'"),
        ("\n", "\r\n"),
    ],
)
def test_prose_and_layout_do_not_count(old, new):
    assert old in SAMPLE
    assert hash_of(SAMPLE.replace(old, new)) == hash_of(SAMPLE)


def test_any_change_of_code_counts():
    texts = [
        *(f"x = {value}" for value in ("1", "1.0", "True", "'1'", "b'1'", "None", "''", "y", "[]", "()")),
        *("x = a[1:]", "x = a[:1]", "x = [[1], 2]", "x = [[1, 2]]", "x = a - b", "x = b - a"),
        *("x = {**a, b: c}", "x = {b: a, **c}", "def f(*, a=1, b): pass", "def f(*, a, b=1): pass"),
        *("if a:\n b()\nc()", "if a:\n b()\n c()", "if a:\n b()\nelse:\n c()", "x = (", "x = (("),
    ]
    assert len(set(map(hash_of, texts))) == len(texts)


@pytest.fixture
def edit_linrl(monkeypatch):
    """Adds code to one of linrl's modules, as far as the hashes can see."""

    def forget():
        syntax._linrl_module.cache_clear()
        syntax.users_code_digest.cache_clear()

    def edit(module):
        monkeypatch.setitem(syntax._LINRL_TEXTS, module, syntax._LINRL_TEXTS[module] + b"\nEDITED = 1")
        forget()

    yield edit
    forget()


@pytest.mark.parametrize(
    ("text", "covers_figures"),
    [
        ("from linrl import anytime_radius", False),
        ("from linrl.parts.radii import anytime_radius as radius", False),
        ("from linrl import parts", False),
        ("import linrl\nlinrl.anytime_radius()", False),
        ("import linrl as rl\nrl.parts.radii.anytime_radius()", False),
        ("import helper\nhelper.linrl.anytime_radius()", False),
        ("def later():\n from linrl import anytime_radius", False),
        ("import_module('linrl.parts.radii')", False),
        ("from linrl import load_algorithm", False),
        ("from linrl import *", True),
        ("import linrl\ngetattr(linrl, name)", True),
        ("import_module(f'linrl.{name}')", True),
    ],
)
def test_a_users_code_covers_the_parts_of_linrl_that_it_uses(edit_linrl, text, covers_figures):
    before = hash_of(text)
    edit_linrl("linrl.figures.regret")
    assert (hash_of(text) != before) == covers_figures
    before = hash_of(text)
    edit_linrl("linrl.parts.radii")
    assert hash_of(text) != before


def test_every_public_name_leads_to_the_module_that_defines_it():
    for name in linrl._HOMES:
        covered = syntax.with_imports(syntax._modules_behind(f"linrl.{name}"))
        module = getattr(getattr(linrl, name), "__module__", "")
        assert module in covered or not module.startswith("linrl."), name
        assert "linrl.cli.deep" not in covered, name


def folder_of(algo):
    return linrl.run_jobs([linrl.make_job(algo=algo, episodes=5)], 1, n_jobs=1)[0].path


@pytest.mark.usefixtures("cli")
@pytest.mark.parametrize("edited", ["mine.py", "named.py", "hidden.py"])
def test_a_comment_in_a_users_file_finds_the_old_folder(edited):
    learner(top="import importlib, named; importlib.import_module('hid' + 'den')")
    write("named.py", "X = 1")
    write("hidden.py", "X = 1")
    first, text = folder_of("mine.py"), Path(edited).read_text()
    write(edited, f'"""A docstring."""\n\n\n{text}\n# A comment.')
    assert folder_of("mine.py") == first
    write(edited, f"{text}\ndef more(): return 1")
    assert folder_of("mine.py") != first


def test_only_an_edit_to_the_code_behind_a_curve_moves_its_folder(tmp_path):
    for name in ("linrl", "conf"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("*.nb?"))
    learner(tmp_path / "mine.py", top="from linrl import anytime_radius")
    code = """
import linrl
from linrl.execution.identity import describe
for algo in ("lsvi_ucb", "mine.py"):
    print(describe(linrl.make_job(algo=algo, episodes=5))["hash"])
"""

    def hashes_after(additions):
        for name, addition in additions.items():
            path = tmp_path / "linrl" / name
            path.write_text(path.read_text("utf-8") + addition, "utf-8")
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()

    first = hashes_after({})
    harmless = {"parts/radii.py": '\n"""More words."""\n# A comment.\n', "figures/regret.py": "MORE = 1\n"}
    assert hashes_after(harmless) == first
    assert set(hashes_after({"parts/radii.py": "MORE = 1\n"})).isdisjoint(first)
