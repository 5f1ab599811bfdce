"""`summary.csv`: statistics across seeds. In format 1 it is the only witness of the seed files."""

from pathlib import Path
from typing import Any

import numpy as np

from linrl.base.files import replacing
from linrl.results.csv_text import append_columns, parse_columns
from linrl.results.curves import QUANTILES, Curves, standard_deviation

_LEVELS = {"min": 0, "q10": QUANTILES[0], "median": 0.5, "q90": QUANTILES[1], "max": 1}
_ROUNDING = 1e-9


def write_statistics(path: Path, curves: Curves) -> None:
    with replacing(path) as file:
        append_columns(file, _statistics(curves), blank_nan=True)


def contradicted_seeds(path: Path, curves: Curves) -> list[int]:
    """The seeds outside the stored range, or all if the statistics differ and none stands out."""
    try:
        stored = parse_columns(
            path.read_bytes(), dict.fromkeys(["episode", "mean", "seeds", *_LEVELS], float)
        )
    except (FileNotFoundError, ValueError):
        return []
    # A run that was killed leaves seeds that its summary does not cover.
    if (
        not np.array_equal(stored["episode"], curves.episodes)
        or not 0 < len(curves.seeds) <= stored["seeds"][0]
    ):
        return []
    low, high = stored["min"] * (1 - _ROUNDING), stored["max"] * (1 + _ROUNDING)
    outside = ((curves.cumulative < low) | (curves.cumulative > high)).any(axis=1)
    if outside.any() or len(curves.seeds) < stored["seeds"][0]:
        return list(curves.seeds[outside].tolist())
    found = _statistics(curves)
    agrees = all(np.allclose(found[name], stored[name], rtol=_ROUNDING, atol=0) for name in stored)
    return [] if agrees else list(curves.seeds.tolist())


def _statistics(curves: Curves) -> dict[str, Any]:
    mean, low, high = curves.band("ci")
    quantiles = np.quantile(curves.cumulative, list(_LEVELS.values()), axis=0)
    return {
        "episode": curves.episodes,
        "mean": mean,
        "sd": standard_deviation(curves.cumulative),
        "ci_low": low,
        "ci_high": high,
        **dict(zip(_LEVELS, quantiles, strict=True)),
        "seeds": np.full(len(mean), len(curves.seeds)),
    }
