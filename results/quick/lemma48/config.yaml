{experiment: lemma48, profile: quick, seed: 0, n: 12, instances: 30, noise: 0.01}
