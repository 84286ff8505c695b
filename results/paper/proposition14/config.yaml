experiment: proposition14
profile: paper
seed: 0
kappa: [10.0, 100.0]
depths: [1, 2, 4, 6, 8, 10, 12, 16, 20, 24, 32, 40]
members: 512
