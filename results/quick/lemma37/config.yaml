experiment: lemma37
profile: quick
seed: 0
epsilon: [1.0e-06, 0.0001, 0.01, 1.0]
curvature: 1.0
layers: 8
