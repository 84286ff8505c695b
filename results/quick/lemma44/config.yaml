experiment: lemma44
profile: quick
seed: 0
degrees: [1, 2, 4, 8]
n: 8
instances: 10
