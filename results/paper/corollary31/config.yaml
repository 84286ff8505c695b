experiment: corollary31
profile: paper
seed: 0
depths: [2, 3, 4, 5, 6, 8]
instances: 400
