"""The keys of each command. `env`, `algo`, `algos` and `reps` are checked by loading them."""

import re
from typing import Annotated, Any, Self

from pydantic import Field, StrictBool, model_validator

from linrl.base.errors import InputError
from linrl.base.limits import MAX_EPISODES
from linrl.base.settings import Count, NonNegative, Probability, Settings, UserPath, core_count, seed_list
from linrl.cli.points import Point

_Episodes = Annotated[Count, Field(le=MAX_EPISODES)]


class _CommandSettings(Settings):
    seeds: Any
    n_jobs: Any
    out: UserPath

    @classmethod
    def of(cls, point: Point) -> Self:
        if "experiment" in point.config:
            raise InputError("unknown key 'experiment'; begin an experiment's file with # @package _global_")
        settings = cls.parse(point.config)
        seed_list(settings.seeds)
        core_count(settings.n_jobs)
        return settings


class _RegretSettings(_CommandSettings):
    env: Any
    reps: Any
    episodes: _Episodes
    cluster: Any

    @model_validator(mode="after")
    def _check_cluster(self) -> Self:
        if self.cluster is not None and not re.fullmatch(r"local|\w+://.+|.*:\d+", str(self.cluster)):
            raise InputError(f"cluster={self.cluster}: should be local or a Dask scheduler's address")
        return self


class RunSettings(_RegretSettings):
    """conf/config.yaml. `analyze`, `check` and `export` share it, so that one experiment serves all four."""

    algo: dict[str, Any]
    c_beta: NonNegative | None
    record_every: Count
    diagnostics: StrictBool


class CompareSettings(_RegretSettings):
    """conf/compare.yaml. `compare_algorithms` checks the values for the tuning."""

    algos: Any
    grid: Any
    tuning_seeds: Any
    criterion: Any
    instances: Any
    tuning_instances: Any
    over: Any
    budget: Any
    search: Any


class DeepSettings(_CommandSettings):
    """conf/deep.yaml."""

    domain: dict[str, Any]
    width: Count
    eval_steps: Count
    tolerance: Probability
