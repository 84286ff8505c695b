experiment: proposition35
profile: quick
seed: 0
depths: [3, 30, 100, 200, 400]
n: 8
spacing: 0.8
noise: 0.1
