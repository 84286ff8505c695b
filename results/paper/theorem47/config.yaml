experiment: theorem47
profile: paper
seed: 0
kappa: [2.0, 4.0, 4.5, 10.0, 100.0]
degrees: [0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32]
lower: 1.0
