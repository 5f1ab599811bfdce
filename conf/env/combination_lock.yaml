# Only one sequence of actions earns the reward of 1, so it takes deep exploration.
family: combination_lock
actions: 4
horizon: 8
decoy: 0.1  # what a wrong action pays, once
seed: 0     # picks the secret sequence
noise: bernoulli  # or none, or gaussian with a noise_sd
