# @package _global_
# How the regret of LSVI-UCB depends on the scale of its bonus.
defaults:
  - override /env: two_stage
  - override /algo: lsvi_ucb

record_every: 10
episodes: 30000
seeds: 100

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      reps: phi1,phi2,phi4
      c_beta: 0.025,0.05,0.1,0.2,0.4,0.8
