experiment: lemma33
profile: quick
seed: 0
terms: [1, 2, 4, 8, 12, 16, 24, 32, 48, 64]
n: 8
instances: 20
radius: 0.8
shear: 2.0
