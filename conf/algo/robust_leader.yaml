# It needs no tuning. c_beta scales its adaptive radius, and is 1 unless it is given.
name: robust_leader
regularization: null  # lambda, or a list with one for each of reps; null has linrl choose it
