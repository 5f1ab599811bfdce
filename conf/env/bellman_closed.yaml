# Bellman-closed but not low-rank: ELEANOR's guarantee holds and LSVI-UCB's does not.
family: bellman_closed
states: 5
choices: 2  # of each of two dials: choices² actions, and 2·choices features
horizon: 2
seed: 0     # picks the instance
noise: bernoulli  # or none, or gaussian with a noise_sd
