experiment: corollary36
profile: paper
seed: 0
kappa: 100.0
epsilon: [0.1, 0.01, 0.001, 0.0001, 1.0e-05, 1.0e-06]
norms: 1.0
members: 32
