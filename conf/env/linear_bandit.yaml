# A linear contextual bandit: an MDP with one stage. Its true features are reps=phi.
family: linear_bandit
contexts: 20
actions: 5
dim: 6
seed: 0        # picks the instance
candidates: 0  # N equivalent representations, c1 to cN, which become the default reps
unisoft: null  # how many of them are UniSOFT; null is 1, or 0 with mixing
mixing: none   # pair: they are UniSOFT only when mixed
noise: bernoulli  # or none, or gaussian with a noise_sd
