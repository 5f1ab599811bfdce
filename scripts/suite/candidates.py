"""The candidates that a selector is given for a case: its features, two wrong ones, and one-hot."""

import numpy as np

from linrl import Representation, one_hot
from linrl.experiments.studies.wrong_candidates import truncated
from linrl.features import OneHot
from scripts.suite.problems import Case


def candidates(case: Case) -> list[Representation]:
    mdp, rng = case.environment.mdp, np.random.default_rng(0)
    random = Representation("random", rng.dirichlet(np.ones(6), (mdp.states, mdp.actions)), mdp.horizon)
    if not isinstance(case.features.stages[0], OneHot):
        return [case.features, random, truncated(case.features), one_hot(mdp)]
    # It takes each three states in a row for one, or for large problems more.
    groups = min(max(mdp.states // 3, 1), 5)
    blocks = np.arange(mdp.states)[:, None] * groups // mdp.states * mdp.actions + np.arange(mdp.actions)
    merged = Representation("merged", np.eye(groups * mdp.actions)[blocks], mdp.horizon)
    return [case.features, random, merged]
