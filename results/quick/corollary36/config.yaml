experiment: corollary36
profile: quick
seed: 0
kappa: 100.0
epsilon: [0.01, 0.001, 1.0e-06]
norms: 1.0
members: 4
