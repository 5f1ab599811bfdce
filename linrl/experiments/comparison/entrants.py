"""From the list of algorithms that a user gives to the jobs that take part, and their names."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from linrl.agents.loading import load_algorithm
from linrl.base.errors import InputError
from linrl.base.settings import plain
from linrl.base.text import Label
from linrl.engine.job import Job
from linrl.envs.base import Environment
from linrl.envs.loading import load_representations
from linrl.execution.identity import describe
from linrl.execution.jobs import make_job
from linrl.results.labels import labels, with_any_c_beta

MAX_ENTRANTS = 48


class Entrant(NamedTuple):
    job: Job
    is_tuned: bool
    name: Label
    """Without c_beta."""


def make_entrants(environment: Environment, algos: Any, reps: Any, episodes: int) -> list[Entrant]:
    algos = plain(algos)
    jobs: list[tuple[Job, bool]] = []
    for entry in algos if isinstance(algos, list | tuple) else [algos]:
        try:
            jobs += _jobs(environment, entry, reps, episodes)
        except InputError as error:
            raise InputError(f"algos entry {entry!r:.80}: {error}") from None
    if not 1 <= len(jobs) <= MAX_ENTRANTS:
        raise InputError(f"algos gives {len(jobs)} algorithms; a comparison takes from 1 to {MAX_ENTRANTS}")
    entrants = [Entrant(*entry, name) for entry, name in zip(jobs, _names(jobs), strict=True)]
    keys = [(name, None if is_tuned else job.c_beta) for job, is_tuned, name in entrants]
    for entrant, key in zip(entrants, keys, strict=True):
        if keys.count(key) > 1:
            raise InputError(f"algos lists {entrant.name.render()} more than once")
    return entrants


def _jobs(environment: Environment, entry: Any, reps: Any, episodes: int) -> list[tuple[Job, bool]]:
    settings = dict(entry) if isinstance(entry, Mapping) else {"algo": entry}
    if "algo" not in settings:
        raise InputError("it should name its algorithm, as in {algo:ucbvi,bonus:bernstein}")
    algo, reps, c_beta = settings.pop("algo"), settings.pop("reps", reps), settings.pop("c_beta", None)
    algorithm = load_algorithm(algo, **settings)
    choices = [reps]
    if reps is not None and algorithm.takes == "one":
        choices = list(load_representations(environment, reps))
    is_tuned = c_beta is None and algorithm.uses_c_beta
    return [(make_job(environment, algorithm, choice, c_beta, episodes), is_tuned) for choice in choices]


def _names(jobs: Sequence[tuple[Job, bool]]) -> list[Label]:
    """A name shows the settings that differ from its algorithm's defaults, or between its entries."""
    records = [with_any_c_beta(describe(job)) if is_tuned else describe(job) for job, is_tuned in jobs]
    names = []
    for (job, _), record in zip(jobs, records, strict=True):
        config = record["config"]
        defaults = {key: field.default for key, field in type(job.algorithm).model_fields.items()}
        plain = {key: value for key, value in defaults.items() if isinstance(value, str | int | float | None)}
        usual = {**record, "config": {**config, "algo": {**config["algo"], **plain}}}
        peers = [other for other in records if other["algorithm"]["label"] == job.algorithm.label]
        names.append(labels([record, usual, *peers], ["c_beta"])[0])
    return names
