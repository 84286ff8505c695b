experiment: proposition4
profile: quick
seed: 0
n: [1, 2, 3, 4]
dims: [1, 2, 3, 4, 5, 6, 7, 8, 9]
starts: 16
min_distance: 0.2
