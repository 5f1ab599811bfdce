name: eleanor
solver: exact        # or approximate, a heuristic for problems too large for it
regularization: null # lambda, or a list with one for each of reps; null has linrl choose it
delta: 0.05          # failure probability in the radius
