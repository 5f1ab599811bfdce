"""ReLEX against each of its representations alone (Zhang et al., Thm 5.1), with the theorem's radius."""

from linrl.experiments.studies.base import Claim, Study
from linrl.experiments.studies.claims import is_constant, is_lower, keeps_growing
from linrl.figures.regret import plot_regret


class Relex(Study):
    def run(self) -> list[Claim]:
        problem = "env=three_stage algo.radius=anytime"
        results = self.results(f"algo=matrix_rl reps=split_1,split_2 {problem}", f"algo=relex {problem}")
        self.tabulate(results)
        self.save(plot_regret(results))
        *alone, both = results
        return [*map(keeps_growing, alone), is_constant(both), *(is_lower(both, each) for each in alone)]
