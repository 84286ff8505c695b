experiment: corollary49
profile: quick
seed: 0
n: 12
instances: 4
kappa: [10.0, 100.0, 1000.0]
epsilon: 1.0e-06
