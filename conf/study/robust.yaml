episodes: 30000
seeds: 48
# Tuned on other instances by scripts/robust_targets.py.
c_beta:
  simplex: {lsvi_ucb: 0.02, lsvi_leader: 0.002, robust_leader: 0.002, regret_balancing: 0.002}
  lock: {lsvi_ucb: 0.005, lsvi_leader: 0.05, robust_leader: 0.005, regret_balancing: 0.005}
