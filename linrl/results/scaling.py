"""Final regret against settings, and the slope of its power law."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from linrl.base.errors import InputError
from linrl.base.text import Label, Maths, NotedTable, plus_minus
from linrl.results.curves import confidence_interval
from linrl.results.finding import comparable
from linrl.results.labels import setting_parts, symbol
from linrl.results.notes import chosen_ranges, chosen_values
from linrl.results.pooling import having, require_distinct, series_over
from linrl.results.result import Result
from linrl.results.selection import Runs, as_results
from linrl.results.settings import as_number, known_key, spelled
from linrl.results.tables import setting_cells, summary_table

if TYPE_CHECKING:
    import pandas as pd


class Slope(NamedTuple):
    value: float
    half_width: float
    """Of its 95% interval; NaN if a point has a single sample."""
    intercept: float


class Line(NamedTuple):
    """The points of one series in one panel, in the order of their settings."""

    series: int
    label: Label
    panel: Any
    """The value of the panels' key."""
    points: list[Result]
    slope: Slope | None


class Scaling(NamedTuple):
    keys: list[str]
    by: str | None
    lines: list[Line]

    @property
    def results(self) -> list[Result]:
        return [point for line in self.lines for point in line.points]


def scaling_of(results: Sequence[Result], x: str | Sequence[str], by: str | None = None) -> Scaling:
    asked = [x] if isinstance(x, str) else list(x)
    if len(asked) not in (1, 2):
        raise InputError(f"x takes one key, or two for a heat map, not {len(asked)}")
    records = [run.record for result in results for run in result.runs]
    keys, by = [known_key(key, records) for key in asked], by and known_key(by, records)
    every_key = [*keys, by] if by else keys
    used = [*every_key, *{result.pool.key for result in results if result.pool}]
    if repeated := [key for key in used if used.count(key) > 1]:
        raise InputError(f"{repeated[0]} can be only one of an axis, the panels' key and the pooled key")
    for key in keys:
        results = having(results, key)
        if len(values_of(results, key)) < 2:
            raise InputError(f"{key} does not vary between these runs; sweep it with linrl run -m {key}=…")
    lines = []
    for series, (label, members) in enumerate(series_over(results, every_key)):
        for panel in values_of(members, by):
            points = [member for member in members if value_of(member, by) == panel]
            points.sort(key=lambda point: comparable([point.settings[key] for key in keys]))
            places = [spelled([point.settings[key] for key in keys]) for point in points]
            require_distinct(points, places, " and ".join(keys))
            lines.append(
                Line(series, label, panel, points, _slope(points, *keys) if len(keys) == 1 else None)
            )
    return Scaling(keys, by, lines)


def value_of(result: Result, key: str | None) -> Any:
    return result.settings.get(key) if key else None


def values_of(results: Sequence[Result], key: str | None) -> list[Any]:
    """The distinct values, in order."""
    values = {spelled(value): value for value in (value_of(result, key) for result in results)}
    return sorted(values.values(), key=comparable)


def _slope(points: Sequence[Result], key: str) -> Slope | None:
    """Least squares of log mean on log x. The delta method gives its interval.

    A seed or instance that several points share counts once, with its errors at all of them added up.
    """
    places = np.array([as_number(point.settings[key]) for point in points], float)
    means = np.array([point.curves.final.mean() for point in points])
    if len(set(places)) < 2 or not ((places > 0).all() and (means > 0).all()):
        return None
    centred = np.log(places) - np.log(places).mean()
    weights = centred / (centred @ centred)
    slope = float(weights @ np.log(means))
    intercept = float(np.log(means).mean() - slope * np.log(places).mean())
    fewest = min(len(point.curves.final) for point in points)
    if fewest < 2:
        return Slope(slope, math.nan, intercept)
    errors: dict[str, float] = {}
    for point, weight, mean in zip(points, weights, means, strict=True):
        count = len(point.curves.final)
        for unit, final in point.finals.items():
            errors[unit] = errors.get(unit, 0) + weight * (final / mean - 1) / math.sqrt(count * (count - 1))
    return Slope(slope, stdtrit(fewest - 1, 0.975) * math.hypot(*errors.values()), intercept)


def slope_text(slope: Slope) -> Label:
    if slope.half_width > 1e-6:
        return plus_minus(slope.value, slope.half_width)
    return Label((f"{slope.value:.2f}",))


def moving_keys(scaling: Scaling) -> set[str]:
    """Those whose chosen values change along an axis."""
    moved = set()
    for line in scaling.lines:
        by_point = [chosen_values([point]) for point in line.points]
        for key in chosen_values(line.points).keys() - scaling.keys:
            if len({frozenset(map(spelled, own[key])) for own in by_point if key in own}) > 1:
                moved.add(key)
    return moved


def scaling_notes(scaling: Scaling) -> list[Label]:
    notes = []
    if moved := moving_keys(scaling):
        values = {key: own for key, own in chosen_values(scaling.results).items() if key in moved}
        axes = ["with ", symbol(scaling.keys[0])] if len(scaling.keys) == 1 else ["across the map"]
        effect = " The slope includes that change." if any(line.slope for line in scaling.lines) else ""
        parts: list[str | Maths] = [
            "Values that linrl chose change ",
            *axes,
            ": ",
            *chosen_ranges(values),
        ]
        notes.append(Label((*parts, f".{effect}")))
    is_numeric = all(as_number(value) is not None for value in values_of(scaling.results, scaling.keys[0]))
    if len(scaling.keys) == 1 and is_numeric and not all(line.slope for line in scaling.lines):
        notes.append(Label(("A slope needs two or more points, all above 0 on both axes.",)))
    if any(_strays(line, scaling.keys[0]) for line in scaling.lines):
        notes.append(Label(("Some points stray from a power law; a slope's interval does not cover that.",)))
    return notes


def _strays(line: Line, key: str) -> bool:
    """Whether the fitted line misses a point by over twice its interval, and by over 1%."""
    if not line.slope:
        return False
    places = np.array([as_number(point.settings[key]) for point in line.points])
    mean, _, high = np.transpose([confidence_interval(point.curves.final) for point in line.points])
    misses = abs(np.exp(line.slope.intercept) * places**line.slope.value - mean)
    return bool((misses > np.maximum(2 * (high - mean), 0.01 * mean)).any())


def slope_rows(scaling: Scaling) -> NotedTable:
    rows = []
    for line in scaling.lines:
        panel = [", ", *setting_parts(scaling.by, line.panel)] if scaling.by else []
        slope = slope_text(line.slope) if line.slope else "none"
        rows.append({"Run": Label((*line.label.parts, *panel)), "Log-log slope (95% interval)": slope})
    return NotedTable(rows, scaling_notes(scaling))  # type: ignore[arg-type]


def scaling_table(results: Runs, x: str | Sequence[str], by: str | None = None) -> "pd.DataFrame":
    """Tabulate the points that `plot_scaling` draws.

    Args:
        results: What `run_jobs` or `load_runs` returned, a path, or a list of these.
        x: The key of a setting that varies, such as "env.dim", or two keys.
        by: The key that gives panels.

    Returns:
        A row for each point, with the columns of `summary_table` and the name of its `series`. With one key,
        `slope` is that of its line on logarithmic axes, and `slope_low` to `slope_high` a 95% interval.

    Example:
        >>> import linrl
        >>> folders = linrl.run_jobs([linrl.make_job(algo="uniform", episodes=k) for k in (10, 100)], seeds=2)
        >>> linrl.scaling_table(folders, "episodes")["slope"].round(1).tolist()
        [1.0, 1.0]
    """
    import pandas as pd

    scaling, rows = scaling_of(as_results(results), x, by), []
    for line in scaling.lines:
        row: dict[str, Any] = {"series": line.label.render()}
        if len(scaling.keys) == 1:
            slope, half_width, _ = line.slope or (math.nan,) * 3
            row |= {"slope": slope, "slope_low": slope - half_width, "slope_high": slope + half_width}
        rows += [row | setting_cells(point.record, scaling.keys) for point in line.points]
    return summary_table(scaling.results).assign(
        **{str(name): own for name, own in pd.DataFrame(rows).items()}
    )
