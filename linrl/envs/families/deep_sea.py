"""DeepSea: a diver sinks one row a stage and finds the treasure only by going right every time.

The state is the column. Going right costs a little, and which action goes right is drawn for each cell.
"""

import numpy as np

from linrl.base.limits import require_memory
from linrl.base.settings import Count, Index, NonNegative
from linrl.envs.base import Environment, Family
from linrl.mdp.transitions import Transitions, deterministic_rows


class DeepSeaFamily(Family):
    size: Count = 10
    move_cost: NonNegative = 0.01
    seed: Index = 0

    def build(self) -> Environment:
        require_memory(200 * self.size**2, "the MDP")
        size, columns = self.size, np.arange(self.size)
        goes_right = np.random.default_rng(self.seed).integers(2, size=(size, size, 1)) == np.arange(2)
        next_columns = np.clip(columns[:, None] + np.where(goes_right, 1, -1), 0, size - 1)
        rewards = np.where(goes_right, -self.move_cost / size, 0.0)
        rewards[-1, -1] += goes_right[-1, -1]
        transitions = Transitions.sparse([deterministic_rows(row, size) for row in next_columns])
        mdp = self.new_mdp(transitions, rewards, columns == 0)
        return Environment(mdp)
