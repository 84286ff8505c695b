experiment: theorem61
profile: paper
seed: 0
kernels: [rbf, matern32, matern12]
lengthscale: 1.0
n: 4
targets: [2, 4, 8, 12, 16, 24]
instances: 5
