"""The keys of conf/config.yaml, which `run`, `analyze`, `check` and `export` share."""

import re
from typing import Annotated, Any, Self

from pydantic import Field, StrictBool, model_validator

from linrl.base.errors import InputError
from linrl.base.limits import MAX_EPISODES
from linrl.base.settings import Count, NonNegative, Settings, UserPath, core_count, seed_list


class RunSettings(Settings):
    """`env`, `algo` and `reps` are checked by loading them."""

    env: Any
    algo: Any
    reps: Any
    c_beta: NonNegative | None
    episodes: Annotated[Count, Field(le=MAX_EPISODES)]
    seeds: Any
    n_jobs: Any
    out: UserPath
    record_every: Count
    diagnostics: StrictBool
    cluster: Any

    @model_validator(mode="after")
    def _check_seeds_and_workers(self) -> Self:
        seed_list(self.seeds)
        core_count(self.n_jobs)
        if self.cluster is not None and not re.fullmatch(r"local|\w+://.+|.*:\d+", str(self.cluster)):
            raise InputError(f"cluster={self.cluster}: should be local or a Dask scheduler's address")
        return self
