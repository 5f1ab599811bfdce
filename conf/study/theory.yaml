episodes: 300000
seeds: 8
mdps: 32                # each gives four cases
c_beta: 0.3             # of the anytime radius
min_gap: 0.05           # least gaps are drawn from this to 0.5
min_lambda_plus: 0.005  # MDPs below it are passed over
follow_up: 8            # a case that disagrees with its verdict runs this many times longer
