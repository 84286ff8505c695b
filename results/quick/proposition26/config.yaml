experiment: proposition26
profile: quick
seed: 0
k: [5, 10]
instances: 32
