"""Pools runs on many instances, and joins runs into the series of a figure."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from linrl.base.errors import InputError
from linrl.base.text import Label
from linrl.results.curves import Curves
from linrl.results.groups import covered_keys, grouped, shared_record
from linrl.results.result import Pool, Result, instance_of, named_labels
from linrl.results.settings import known_key

_log = logging.getLogger("linrl")


def pooled(results: Sequence[Result], over: str) -> list[Result]:
    """A result for each group of runs whose given settings differ in `over` alone."""
    key = known_key(over, [result.record for result in results])
    if key in ("episodes", "record_every"):
        raise InputError(
            f"runs that differ in {key} have no episodes in common to pool; put it on the x axis"
        )
    results = having(results, key)
    records = [result.record for result in results]
    covered = covered_keys(records, [key])
    if key == "env":
        covered |= {name for result in results for name in result.settings if name.startswith("env.")}
    pools = [_pool([results[n] for n in places], key, covered) for places in grouped(records, covered)]
    if all(len(pool.runs) == 1 for pool in pools):
        raise InputError(f"no two runs differ in {key} alone, so there is nothing to pool")
    return pools


def _pool(members: list[Result], key: str, covered: set[str]) -> Result:
    require_distinct(members, [instance_of(member, key) for member in members], key)
    return mean_by_instance(members, key, covered)


def mean_by_instance(members: list[Result], key: str, covered: Collection[str]) -> Result:
    """One result with a curve for each member: the mean of its seeds."""
    curves = Curves(
        members[0].curves.episodes,
        np.arange(len(members)),
        np.array([member.curves.cumulative.mean(axis=0) for member in members]),
        np.array([member.curves.last_regret.max() for member in members]),
    )
    record = shared_record([member.record for member in members], covered)
    return replace(members[0], curves=curves, wanted=len(members), pool=Pool(key, members, record))


def having(results: Sequence[Result], key: str) -> list[Result]:
    """Those with a value of `key`. The others are reported."""
    kept = [result for result in results if key in result.settings]
    if lacking := [result.label.render() for result in results if key not in result.settings]:
        more = f" and {len(lacking) - 3} more" if len(lacking) > 3 else ""
        _log.warning("Left out, for want of a value of %s: %s%s", key, "; ".join(lacking[:3]), more)
    return kept


def require_distinct(results: Sequence[Result], places: Sequence[object], key: str) -> None:
    seen: dict[object, Result] = {}
    for result, place in zip(results, places, strict=True):
        if (other := seen.setdefault(place, result)) is not result:
            raise InputError(
                f"{other.folder.path} and {result.folder.path} have the same given settings, {key} too; "
                "leave one out with a filter such as date>=2027-01-31, or move it away"
            )


def series_over(results: Sequence[Result], keys: Sequence[str]) -> list[tuple[Label, list[Result]]]:
    """The groups of results that differ in `keys` alone, each with a label."""
    records = [result.record for result in results]
    covered = covered_keys(records, keys)
    groups = [[results[n] for n in places] for places in grouped(records, covered)]
    shared = [shared_record([member.record for member in group], covered) for group in groups]
    names = [group[0].name if len({member.name for member in group}) == 1 else None for group in groups]
    series = []
    for label, name, group in zip(named_labels(shared, names), names, groups, strict=True):
        given = dict.fromkeys(member.name or member.label for member in group if member.description)
        if given and not name:
            label = Label(tuple(part for own in given for part in (" / ", *own.parts))[1:])
        series.append((label, group))
    return series
