experiment: corollary57
profile: paper
seed: 0
kappa: [10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0]
epsilon: 0.001
support: 3
