experiment: proposition52
profile: paper
seed: 0
cells: [20, 40, 80, 160, 320]
lengthscale: 0.1
instances: 100
