experiment: theorem61
profile: quick
seed: 0
kernels: [rbf, matern32, matern12]
lengthscale: 1.0
n: 4
targets: [2, 6, 12]
instances: 2
