"""Figure 1 of Papini et al., and the claims of its App. G.1."""

import numpy as np

from linrl.experiments.studies.base import Claim, SweepStudy
from linrl.experiments.studies.claims import is_constant, is_lower, keeps_growing
from linrl.figures.regret import plot_regret


class Figure1(SweepStudy):
    experiments = ("figure1_ucb", "figure1_leader")

    def run(self) -> list[Claim]:
        results = self.results()
        self.save(plot_regret(results))
        unisoft, others, pair, triples = results[0], results[1:4], results[4], results[5:]
        difference = np.ptp([triple.curves.cumulative for triple in triples], axis=0).max()
        return [
            is_constant(unisoft),
            *map(keeps_growing, others),
            *map(is_constant, [pair, *triples]),
            is_lower(unisoft, pair),
            is_lower(pair, triples[0]),
            Claim(
                "LSVI-LEADER does equally well on the three triples",
                bool(difference < 1e-9),
                f"no seed's cumulative regret differs by more than {difference:.3g}",
            ),
        ]
