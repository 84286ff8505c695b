{experiment: lemma28, profile: paper, seed: 0, layers: 8, n: 12, dim: 4, instances: 100}
