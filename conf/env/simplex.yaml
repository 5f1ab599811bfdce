# A random low-rank MDP with factored transitions. Its true features are reps=phi.
family: simplex
states: 20
actions: 4
horizon: 5
dim: 4
seed: 0                 # picks the instance; the seeds of a run are apart from it
concentration: 1.0      # of the Dirichlet draws; less is nearer to deterministic
min_gap: 0.0            # every other action is at least this much worse than the best
shared_features: false  # one array of features for all stages
candidates: 0           # N equivalent representations, c1 to cN, which become the default reps
unisoft: null           # how many of them are UniSOFT; null is 1, or 0 with mixing
mixing: none            # stage or pair: they are UniSOFT only when mixed that way
noise: bernoulli  # or none, or gaussian with a noise_sd
