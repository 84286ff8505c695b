experiment: lemma37
profile: paper
seed: 0
epsilon: [1.0e-08, 1.0e-07, 1.0e-06, 1.0e-05, 0.0001, 0.001, 0.01, 0.1, 1.0]
curvature: 1.0
layers: 16
