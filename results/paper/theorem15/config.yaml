experiment: theorem15
profile: paper
seed: 0
kappa: [100.0]
depths: [1, 4, 8, 10, 12, 16, 20, 24, 32, 40, 48, 56, 64, 96]
constant: 1.0
members: 512
squaring_depth: 20
trained_depths: [4, 8, 16, 32, 64]
seeds: 3
steps: 500
practical_depths: [1, 2, 4, 6]
practical_steps: null
n: null
kernel: rbf
dim_x: null
