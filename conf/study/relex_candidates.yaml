episodes: 30000
seeds: 48
candidates: [1, 2, 4, 8, 16, 32]
c_beta: 0.2
