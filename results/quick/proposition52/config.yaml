experiment: proposition52
profile: quick
seed: 0
cells: [20, 80]
lengthscale: 0.1
instances: 20
