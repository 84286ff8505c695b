experiment: corollary42
profile: quick
seed: 0
kappa: 100.0
depths: [1, 2, 4, 5, 7]
instances: 3
