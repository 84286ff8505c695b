experiment: theorem56
profile: paper
seed: 0
kernel: cosine
kappa: 100.0
n: 72
depths: [1, 2, 4, 6, 8]
supports: [3, 5, 7, 9]
seeds: 3
steps: 1500
