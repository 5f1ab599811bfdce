# p(s'|s,a) = φ(s,a)ᵀMψ(s'), with ψ given to ReLEX and MatrixRL. The other keys of simplex work too.
family: bilinear
states: 20
actions: 4
horizon: 5
dim: 4
next_dim: 5           # of ψ
linear_rewards: true  # false draws every reward alone, which only learners that know them can handle
seed: 0               # picks the instance
noise: bernoulli  # or none, or gaussian with a noise_sd
