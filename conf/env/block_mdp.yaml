# Many observations of a few latent states. reps=phi is one-hot in the latent state and the action.
family: block_mdp
latent_states: 3
observations: 20  # of each latent state
actions: 3
horizon: 5
seed: 0           # picks the instance
noise: bernoulli  # or none, or gaussian with a noise_sd
