experiment: theorem47
profile: quick
seed: 0
kappa: [2.0]
degrees: [0, 1]
lower: 1.0
