{experiment: lemma40, profile: quick, seed: 0, n: 8, dim: 6, instances: 20}
