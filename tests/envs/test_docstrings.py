"""The public names for building and analysing problems document every parameter, with examples that run."""

import doctest
import inspect
import re

import pytest

import linrl
from linrl.envs.checks import check_environment
from linrl.features import transforms

CLASSES = [linrl.MDP, linrl.Transitions, linrl.Representation, linrl.Environment]
FUNCTIONS = [
    linrl.Transitions.dense,
    linrl.Transitions.factored,
    linrl.Transitions.sparse,
    linrl.solve,
    linrl.evaluate,
    linrl.one_hot,
    linrl.load_environment,
    linrl.load_representation,
    linrl.export_environment,
    linrl.run_analysis,
    check_environment,
    *(getattr(transforms, name) for name in transforms.__all__),
]


@pytest.mark.parametrize("public", CLASSES + FUNCTIONS, ids=lambda public: public.__qualname__)
def test_the_docstring_lists_the_parameters_and_its_example_runs(public):
    text = inspect.getdoc(public)
    entries = text.partition("\nArgs:\n")[2].partition("\n\n")[0]
    assert re.findall(r"^    \**(\w+):", entries, re.MULTILINE) == list(inspect.signature(public).parameters)
    assert public in CLASSES or "\nReturns:\n" in text
    example = doctest.DocTestParser().get_doctest(text, {}, public.__qualname__, None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0
