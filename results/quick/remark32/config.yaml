experiment: remark32
profile: quick
seed: 0
depths: [2, 4, 8, 16]
n: 12
instances: 8
