"""How regret on the example depends on the scale of the bonus."""

from linrl.experiments.studies.base import Claim, SweepStudy
from linrl.figures.regret import plot_panels
from linrl.figures.sweep import plot_sweep


class CBeta(SweepStudy):
    experiments = ("c_beta_ucb", "c_beta_leader")

    def run(self) -> list[Claim]:
        results = self.results()
        self.save(plot_panels(results), "_panels")
        self.save(plot_sweep(results, logy=True))
        return []
