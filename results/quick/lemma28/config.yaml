{experiment: lemma28, profile: quick, seed: 0, layers: 4, n: 12, dim: 4, instances: 20}
