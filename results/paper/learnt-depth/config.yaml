experiment: learnt-depth
profile: paper
seed: 0
kappa: [10.0, 30.0, 100.0, 300.0, 1000.0]
error: 0.3
relative_error: 0.1
depths: [1, 2, 4]
seeds: 3
steps: 16000
tasks: 2048
