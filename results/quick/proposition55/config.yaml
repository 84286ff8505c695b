experiment: proposition55
profile: quick
seed: 0
n: 16
kappa: [10.0, 10000.0]
lengthscale: 0.7
activation: gelu
