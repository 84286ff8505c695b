experiment: theorem56
profile: quick
seed: 0
kernel: cosine
kappa: 100.0
n: 32
depths: [1, 2, 4]
supports: [3, 5, 7]
seeds: 1
steps: 500
