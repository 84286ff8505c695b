experiment: learnt-depth
profile: paper
seed: 0
kappa: [10.0, 100.0, 1000.0]
depths: [1, 2, 4, 6]
seeds: 3
steps: 12000
squaring_steps: 500
tasks: 2048
