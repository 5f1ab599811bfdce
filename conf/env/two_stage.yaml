# The example of Papini et al. (2021), Appendix G. Copy this file to type your own MDP, and run env=mine.yaml.
family: table

start: [1/2, 1/2]

# [stage][state][action]
rewards:
  - [[1, 1], [1, 1]]
  - [[1, 7/8], [1/2, 5/8]]

# [stage][state][action][next state]; the last stage needs none.
transitions:
  - - [[1, 0], [1/2, 1/2]]
    - [[1/2, 1/2], [3/4, 1/4]]
axes: sas

noise: bernoulli      # or none, or gaussian with a noise_sd
reward_range: [0, 1]  # as the learner is told it; null takes the least and the greatest reward

# Defaults for the top-level keys. An algorithm that takes one representation gets the first.
reps: [phi1, phi2, phi4]
c_beta: 0.2  # suits this example only: larger problems need far less

# [stage][state][action][coordinate], or a transform of others (docs/representations.md)
representations:
  phi1:  # eqs. 116 and 117
    - [[[1, 0], [1/2, 1/2]], [[1/2, 1/2], [3/4, 1/4]]]
    - [[[0, 1], [1/4, 3/4]], [[1, 0], [3/4, 1/4]]]
  phi2: {derank: phi1, stages: 2}  # eq. 120
  phi3: {split: phi2, stages: 1}   # eq. 122
  phi4: {split: phi1, stages: 1}
  # Pairs are [state, action], from 0: these are the paper's (s1, a2) and (s2, a1).
  mix_a: {lift: phi1, pairs: [[0, 1]], stages: 2}
  mix_b: {lift: phi1, pairs: [[1, 0]], stages: 2}
