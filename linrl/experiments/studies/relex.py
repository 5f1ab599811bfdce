"""ReLEX against each of its representations alone (Zhang et al., Thm 5.1), with the theorem's radius."""

from linrl.experiments.studies.base import Claim, SweepStudy
from linrl.experiments.studies.claims import is_constant, is_lower, keeps_growing
from linrl.figures.regret import plot_regret


class Relex(SweepStudy):
    experiments = ("relex_alone", "relex")

    def run(self) -> list[Claim]:
        results = self.results()
        self.save(plot_regret(results))
        *alone, both = results
        return [*map(keeps_growing, alone), is_constant(both), *(is_lower(both, result) for result in alone)]
