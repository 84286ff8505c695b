{experiment: lemma50, profile: quick, seed: 0, n: 8, instances: 30, noise: 0.1}
