experiment: learnt-algorithm
profile: paper
seed: 0
kappa: [10.0, 100.0, 1000.0]
depth: 6
seeds: 3
steps: 12000
tasks: 2048
