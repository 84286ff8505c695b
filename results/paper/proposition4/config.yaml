experiment: proposition4
profile: paper
seed: 0
n: [1, 2, 3, 4, 5, 6]
dims: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]
starts: 32
min_distance: 0.2
