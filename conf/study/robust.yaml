episodes: 30000
seeds: 48
