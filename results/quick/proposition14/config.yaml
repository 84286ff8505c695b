experiment: proposition14
profile: quick
seed: 0
kappa: [10.0, 100.0]
depths: [1, 4, 10, 20, 40]
members: 128
