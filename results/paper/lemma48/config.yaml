{experiment: lemma48, profile: paper, seed: 0, n: 12, instances: 150, noise: 0.01}
