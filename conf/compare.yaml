defaults:
  - _self_
  - env: two_stage

# Names, YAML files, your own Python files, or entries such as {algo: ucbvi, bonus: bernstein}.
# An entry may have reps of its own, and a c_beta that is then not tuned. The first is the reference.
algos: [lsvi_ucb, rlsvi, epsilon_greedy, ucbvi]
reps: null        # null takes the environment's; an algorithm that takes one runs once on each
episodes: 30000
grid: null        # the values of c_beta to try; null is 1, 2, 5, 10, ... around the environment's
tuning_seeds: 32  # a count n, meaning n seeds from 1000000 on, or a list
criterion: mean   # tune for the mean final regret, or for the worst seed's
seeds: 100        # those reported: a count n, meaning 0 to n - 1, or a list
n_jobs: -1        # cores to use; -1 is all
out: outputs
cluster: null     # local, or the address of a Dask scheduler
