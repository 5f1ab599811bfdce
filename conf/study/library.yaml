episodes: 30000
seeds: 16
environments:
  two_stage: {env: two_stage}
  three_stage: {env: three_stage}
  simplex: {env: simplex}
  mixing by stage: {env: simplex, candidates: 2, mixing: stage}
  mixing by pair: {env: simplex, candidates: 2, mixing: pair}
  bilinear: {env: bilinear}
  linear_bandit: {env: linear_bandit}
  block_mdp: {env: block_mdp}
  bellman_closed: {env: bellman_closed}
  river_swim: {env: river_swim}
  deep_sea: {env: deep_sea}
  combination_lock: {env: combination_lock}
  FrozenLake: {env: gymnasium}
  CliffWalking: {env: gymnasium, id: CliffWalking-v1}
