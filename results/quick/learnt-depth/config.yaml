experiment: learnt-depth
profile: quick
seed: 0
kappa: [10.0, 30.0, 100.0]
error: 1.3
relative_error: 0.5
depths: [1, 2]
seeds: 2
steps: 80
tasks: 64
