experiment: remark32
profile: paper
seed: 0
depths: [2, 3, 4, 6, 8, 12, 16, 24, 32]
n: 12
instances: 40
