# Two states, two actions and three stages. In the first two stages the best action gives up reward
# for a better next state, so a learner that knows the rewards still has the transitions to learn.
family: table

start: [1/2, 1/2]

# [stage][state][action]
rewards:
  - [[1/32, 3/32], [1/8, 1/16]]
  - [[0, 1/8], [1/4, 3/16]]
  - [[1, 1/2], [0, 1/4]]

# [stage][state][action][next state]
transitions:
  - [[[3/4, 1/4], [1/4, 3/4]], [[0, 1], [1/2, 1/2]]]
  - [[[1, 0], [1/2, 1/2]], [[0, 1], [1/4, 3/4]]]
axes: sas

noise: bernoulli      # or none, or gaussian with a noise_sd
reward_range: [0, 1]  # as the learner is told it; null takes the least and the greatest reward

reps: [split_1, split_2]
c_beta: 0.1

representations:
  phi:  # UniSOFT: the transition probabilities, and at the last stage (r, 1 - r)
    - [[[3/4, 1/4], [1/4, 3/4]], [[0, 1], [1/2, 1/2]]]
    - [[[1, 0], [1/2, 1/2]], [[0, 1], [1/4, 3/4]]]
    - [[[1, 0], [1/2, 1/2]], [[0, 1], [1/4, 3/4]]]
  split_1: {split: phi, stages: [1]}  # UniSOFT except at stage 1
  split_2: {split: phi, stages: [2]}  # UniSOFT except at stage 2
