"""Public names can be found, document every parameter, and have examples that run."""

import doctest
import inspect
import re
import subprocess
import sys

import pytest

import linrl
from linrl.lanes import values
from scripts import api_reference

pytest.importorskip("stable_baselines3", reason="the reference covers linrl.deep")
PUBLIC = dict(item for module in api_reference.MODULES for item in api_reference.public_objects(module))
CONSTRUCTORS = [linrl.MDP, linrl.Representation, linrl.Environment, linrl.RidgeRegression]
PUBLIC |= {
    f"Transitions.{name}": getattr(linrl.Transitions, name) for name in ("dense", "factored", "sparse")
}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_lists_the_parameters_and_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = PUBLIC[name]
    assert public.__doc__
    text, is_arithmetic = inspect.getdoc(public), public.__module__ == values.__name__
    if public in CONSTRUCTORS or not (inspect.isclass(public) or is_arithmetic):
        entries = text.partition("\nArgs:\n")[2].partition("\n\n")[0]
        listed = re.findall(r"^    \**(\w+):", entries, re.MULTILINE)
        assert listed == list(inspect.signature(public).parameters)
    example = doctest.DocTestParser().get_doctest(text, dict(PUBLIC), name, None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0


def test_the_reference_is_up_to_date():
    assert api_reference.PAGE.read_text("utf-8") == api_reference.page(), (
        "run python -m scripts.api_reference"
    )


def test_dir_and_a_type_checker_see_the_public_names(tmp_path):
    assert set(linrl.__all__) <= set(dir(linrl))
    script = tmp_path / "script.py"
    script.write_text("import linrl\n" + "".join(f"reveal_type(linrl.{name})\n" for name in linrl.__all__))
    command = [sys.executable, "-m", "mypy", script]
    printed = subprocess.run(
        command, capture_output=True, text=True, cwd=api_reference.PAGE.parents[1]
    ).stdout
    assert printed.count("Revealed type") == len(linrl.__all__)
    assert 'Revealed type is "Any"' not in printed
