experiment: proposition35
profile: paper
seed: 0
depths: [3, 10, 30, 60, 100, 150, 200, 300, 400, 500]
n: 8
spacing: 0.8
noise: 0.1
