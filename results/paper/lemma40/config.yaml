{experiment: lemma40, profile: paper, seed: 0, n: 8, dim: 6, instances: 100}
