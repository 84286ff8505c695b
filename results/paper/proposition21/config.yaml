experiment: proposition21
profile: paper
seed: 0
kernels: [rbf, matern12, matern32, matern52, weakly-periodic]
lengthscale: 1.0
n: 16
dim_x: 2
instances: 100
