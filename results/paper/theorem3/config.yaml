experiment: theorem3
profile: paper
seed: 0
n: [3, 5, 9, 17]
dim: 3
instances: 1000
seeds: 3
steps: 4000
