experiment: corollary49
profile: paper
seed: 0
n: 12
instances: 20
kappa: [10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10000.0]
epsilon: 1.0e-06
