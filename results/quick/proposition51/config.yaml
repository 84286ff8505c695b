experiment: proposition51
profile: quick
seed: 0
kernels: [rbf]
lengthscale: 1.0
dims: [1, 3]
seeds: 1
