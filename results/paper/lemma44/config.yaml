experiment: lemma44
profile: paper
seed: 0
degrees: [1, 2, 4, 8, 12, 16]
n: 8
instances: 50
