{experiment: lemma50, profile: paper, seed: 0, n: 8, instances: 200, noise: 0.1}
