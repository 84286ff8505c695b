experiment: corollary66
profile: paper
seed: 0
lengthscale: 1.0
count: 40
degree: 3
dim_x: [1, 2]
dims: [1, 2, 4, 6, 8, 12]
seeds: 3
steps: 1000
