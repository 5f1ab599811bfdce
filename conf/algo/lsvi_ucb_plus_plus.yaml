name: lsvi_ucb_plus_plus
kappa: 1.0             # stands for d^3 H^2 in the weights; paper is d^3 H^2 itself
regularization: null   # lambda; paper is 1 / H^2, and null has linrl choose it
delta: 0.05            # failure probability in the radii
