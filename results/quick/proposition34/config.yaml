experiment: proposition34
profile: quick
seed: 0
terms: [1, 4, 16, 64, 256, 917, 1833]
n: 12
instances: 8
kappa: [2.0, 10.0, 100.0, 1000.0]
