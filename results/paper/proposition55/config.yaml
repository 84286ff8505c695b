experiment: proposition55
profile: paper
seed: 0
n: 33
kappa: [10.0, 100.0, 10000.0, 1000000.0]
lengthscale: 0.7
activation: gelu
