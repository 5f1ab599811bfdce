"""From what a user names to a job."""

from typing import Annotated, Any

from pydantic import Field

from linrl.agents.loading import load_algorithm
from linrl.base.errors import InputError
from linrl.base.limits import MAX_EPISODES
from linrl.base.settings import Count, NonNegative, Settings
from linrl.engine.job import Job
from linrl.envs.exploration import c_beta_by_size
from linrl.envs.loading import load_environment, load_representations


class _Numbers(Settings):
    c_beta: Annotated[NonNegative, Field(le=1e12)]
    episodes: Annotated[Count, Field(le=MAX_EPISODES)]


def make_job(
    env: Any = "two_stage",
    algo: Any = "lsvi_leader",
    reps: Any = None,
    c_beta: float | None = None,
    episodes: int = 30_000,
) -> Job:
    """Everything but the seed that decides a regret curve.

    Args:
        env: The problem: a name that `linrl list` shows, your own file or function, an `MDP`, or what
            `load_environment` returned.
        algo: The learner: a name, your own file or class, or what `load_algorithm` returned.
        reps: The features: one or a list of names, files or `Representation`s. By default, the environment's.
        c_beta: The scale of exploration. By default, the environment's.
        episodes: K.

    Example:
        >>> make_job("two_stage", "lsvi_ucb", reps="phi2").config["reps"]
        ['phi2']
    """
    algorithm, environment = load_algorithm(algo), load_environment(env)
    if reps is None:
        reps = environment.reps[:1] if algorithm.takes == "one" else environment.reps
    representations = load_representations(environment, reps)
    if algorithm.takes == "one" and len(representations) > 1:
        names = [representation.name for representation in representations]
        raise InputError(
            f"{algorithm.name} takes one representation and reps lists {len(names)}; "
            f"give one of {', '.join(names)}, or use algo=lsvi_leader"
        )
    chosen = ("c_beta",) if c_beta is None else ()
    if c_beta is None:
        c_beta = algorithm.default_c_beta
    if c_beta is None and environment.c_beta is None:
        c_beta = c_beta_by_size(environment.mdp)
    numbers = _Numbers.parse(
        {"c_beta": environment.c_beta if c_beta is None else c_beta, "episodes": episodes}
    )
    used = () if algorithm.takes == "none" else representations
    job = Job(environment, algorithm, used, numbers.c_beta + 0.0, numbers.episodes, chosen)
    _ = job.reward_scale  # So that a refusal comes now.
    return job
