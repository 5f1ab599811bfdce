"""From the points of a command line to jobs and runs, building each environment once."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from linrl.cli.config import compose_points
from linrl.engine.job import Job
from linrl.envs.base import Environment
from linrl.envs.loading import load_environment
from linrl.execution.jobs import make_job


class JobBuilder:
    def __init__(self) -> None:
        self._environments: dict[str, Environment] = {}

    def environment(self, config: Mapping[str, Any]) -> Environment:
        key = json.dumps(config["env"], default=repr)
        if key not in self._environments:
            self._environments[key] = load_environment(config["env"])
        return self._environments[key]

    def job(self, config: Mapping[str, Any]) -> Job:
        return make_job(
            self.environment(config), *(config[key] for key in ("algo", "reps", "c_beta", "episodes"))
        )


def sweep_jobs(overrides: Sequence[str]) -> list[Job]:
    """The jobs of `linrl run -m` with these overrides, such as ["algo=lsvi_ucb", "c_beta=0.1,0.2"]."""
    builder = JobBuilder()
    return [builder.job(point.config) for point in compose_points(overrides)]
