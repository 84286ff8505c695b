experiment: proposition34
profile: paper
seed: 0
terms: [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 917, 1146, 1833, 4096, 8192]
n: 12
instances: 50
kappa: [2.0, 10.0, 100.0, 1000.0]
