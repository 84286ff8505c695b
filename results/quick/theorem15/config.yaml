experiment: theorem15
profile: quick
seed: 0
kappa: [100.0]
depths: [1, 4, 8, 10, 16, 20, 32, 40, 64]
constant: 1.0
members: 128
squaring_depth: 20
trained_depths: [4, 8, 16]
seeds: 1
steps: 500
practical_depths: [1, 2]
practical_steps: null
n: null
kernel: rbf
dim_x: null
