experiment: proposition51
profile: paper
seed: 0
kernels: [rbf, matern12, matern32, matern52]
lengthscale: 1.0
dims: [1, 2, 4, 8]
seeds: 3
