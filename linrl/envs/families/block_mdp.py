"""Block MDPs: each of many observations reveals one of a few latent states, on which all else depends."""

import numpy as np

from linrl.base.limits import require_memory
from linrl.base.settings import Count, Index
from linrl.envs.base import BernoulliFamily, Environment
from linrl.features import Representation
from linrl.mdp import Transitions


class BlockMdpFamily(BernoulliFamily):
    latent_states: Count = 3
    observations: Count = 20
    """The number of observations of each latent state."""
    actions: Count = 3
    horizon: Count = 5
    seed: Index = 0

    def build(self) -> Environment:
        latents, actions, horizon = self.latent_states, self.actions, self.horizon
        states, dim = latents * self.observations, latents * actions
        require_memory(
            8 * states * (actions * (dim + horizon * (latents + 1)) + horizon * latents), "the MDP"
        )
        rng = np.random.default_rng(self.seed)
        # Drawn first, so that the latent problem is the same for any number of observations.
        moves = rng.dirichlet(np.ones(latents), (horizon, latents, actions))
        rewards = rng.random((horizon, latents, actions))
        latent_of = rng.permutation(states) % latents
        emissions = np.zeros((horizon + 1, latents, states))
        emissions[:, latent_of, np.arange(states)] = rng.standard_exponential((horizon + 1, states))
        emissions /= emissions.sum(axis=2, keepdims=True)

        transitions = Transitions.factored(moves.take(latent_of, axis=1), emissions[1:])
        start = emissions[0].mean(axis=0)
        mdp = self.new_mdp(transitions, rewards.take(latent_of, axis=1), start)
        phi = Representation("phi", np.eye(dim).reshape(latents, actions, dim)[latent_of], horizon)
        return Environment(mdp, {"phi": phi}, ("phi",))
