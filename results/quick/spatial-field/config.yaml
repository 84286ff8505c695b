experiment: spatial-field
profile: quick
seed: 0
rivals: [cnp]
seconds: 0.05
seeds: 2
tasks: 64
