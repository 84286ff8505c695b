experiment: corollary31
profile: quick
seed: 0
depths: [2, 3, 4, 6]
instances: 40
