"""Mixing representations across states and actions (Papini et al., Thm 12)."""

from linrl.experiments.studies.base import Claim, SweepStudy
from linrl.experiments.studies.claims import is_constant, keeps_growing
from linrl.figures.regret import plot_regret


class Mixing(SweepStudy):
    experiments = ("mixing_ucb", "mixing_leader")

    def run(self) -> list[Claim]:
        results = self.results()
        self.save(plot_regret(results))
        return [*map(keeps_growing, results[:2]), is_constant(results[2])]
