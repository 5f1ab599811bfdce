"""How regret on the example depends on the scale of the bonus."""

from linrl.base.settings import NonNegative
from linrl.experiments.studies.base import Claim, Study
from linrl.figures.regret import plot_panels
from linrl.figures.sweep import plot_sweep


class CBeta(Study):
    values: list[NonNegative]

    def run(self) -> list[Claim]:
        sweep = f"c_beta={','.join(map(str, self.values))}"
        results = self.results(
            f"algo=lsvi_ucb reps=phi1,phi2,phi4 {sweep}", f"algo=lsvi_leader {sweep}", record_every=10
        )
        self.tabulate(results)
        self.save(plot_panels(results), "_panels")
        self.save(plot_sweep(results, logy=True))
        return []
