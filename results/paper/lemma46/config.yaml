experiment: lemma46
profile: paper
seed: 0
kappa: 100.0
depths: [1, 2, 3, 4, 5, 6, 7, 8]
instances: 20
