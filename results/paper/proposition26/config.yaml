experiment: proposition26
profile: paper
seed: 0
k: [3, 4, 6, 8, 10, 13, 16]
instances: 200
