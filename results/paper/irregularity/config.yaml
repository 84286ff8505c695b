experiment: irregularity
profile: paper
seed: 0
inputs: [jittered, uniform, clustered]
resolutions: [4, 8, 16]
kappa: 100.0
seeds: 3
steps: 6000
tasks: 2048
