experiment: theorem47
profile: quick
seed: 0
kappa: [2.0, 4.0, 4.5, 10.0, 100.0]
degrees: [0, 1, 2, 4, 8]
lower: 1.0
