experiment: learnt-algorithm
profile: quick
seed: 0
kappa: [1000.0]
depth: 6
seeds: 3
steps: 12000
tasks: 512
