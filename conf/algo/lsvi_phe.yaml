name: lsvi_phe
samples: 4           # M, the draws of which each pair takes the best
regularization: null # lambda, or a list with one for each of reps; null has linrl choose it
