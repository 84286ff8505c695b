experiment: theorem60
profile: quick
seed: 0
dims: [4]
m: 20
instances: 10
seeds: 1
steps: 200
