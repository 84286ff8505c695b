experiment: theorem10
profile: quick
seed: 0
n: 8
key_sizes: [1, 4, 16]
precision: 0.02
seeds: 1
steps: 600
