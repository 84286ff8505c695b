experiment: corollary66
profile: quick
seed: 0
lengthscale: 1.0
count: 40
degree: 3
dim_x: [1]
dims: [2, 6]
seeds: 1
steps: 300
