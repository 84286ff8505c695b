{experiment: theorem41, profile: paper, seed: 0, n: 6, dim: 4, instances: 40, layers: 6}
