"""Who proposes the points of a search: a grid all at once, or Optuna a few at a time."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from linrl.base.errors import InputError
from linrl.experiments.comparison.axes import Axis, Point, grid_points, rounded

ROUND = 4
"""The points that Optuna proposes at a time. It is fixed, so that the cores do not alter the search."""


class GridSampler:
    def __init__(self, axes: Sequence[Axis]) -> None:
        self.left = grid_points(axes)

    def ask(self) -> list[Point]:
        """The next points, or none if the search is over."""
        points, self.left = self.left, []
        return points

    def tell(self, scores: Sequence[float]) -> None:
        """A grid does not learn."""


class OptunaSampler:
    """Seeded, so that a repeated search asks for the points whose outcomes are stored."""

    def __init__(self, axes: Sequence[Axis], budget: int) -> None:
        if find_spec("optuna") is None:
            raise InputError('search=optuna needs Optuna: install linrl with its "optuna" extra')
        import optuna

        self.axes, self.left = axes, budget
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=2 * ROUND, constant_liar=True)
        self.study = optuna.create_study(sampler=sampler)
        optuna.logging.set_verbosity(verbosity)
        self.study.enqueue_trial({axis.key: 1.0 for axis in axes if axis.decades})

    def ask(self) -> list[Point]:
        self.asked = [self.study.ask() for _ in range(min(ROUND, self.left))]
        self.left -= len(self.asked)
        return [{axis.key: _suggest(trial, axis) for axis in self.axes} for trial in self.asked]

    def tell(self, scores: Sequence[float]) -> None:
        for trial, score in zip(self.asked, scores, strict=True):
            self.study.tell(trial, score)


def _suggest(trial: Any, axis: Axis) -> Any:
    if (span := axis.span) is None:
        return axis.values[trial.suggest_categorical(axis.key, range(len(axis.values)))]
    if isinstance(span.low, int) and isinstance(span.high, int):
        return trial.suggest_int(axis.key, span.low, span.high, log=span.log)
    value = trial.suggest_float(axis.key, span.low, span.high, log=span.log)
    # Three figures would be too coarse for a range such as 0.99 to 0.999.
    is_wide = span.high - span.low > 0.1 * abs(value)
    return min(max(rounded(value), span.low), span.high) if is_wide else value
