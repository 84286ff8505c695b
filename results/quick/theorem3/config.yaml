experiment: theorem3
profile: quick
seed: 0
n: [3, 5, 9]
dim: 3
instances: 200
seeds: 1
steps: 1500
