experiment: proposition21
profile: quick
seed: 0
kernels: [rbf, matern32]
lengthscale: 1.0
n: 16
dim_x: 2
instances: 20
