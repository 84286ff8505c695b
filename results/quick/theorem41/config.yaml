{experiment: theorem41, profile: quick, seed: 0, n: 6, dim: 4, instances: 10, layers: 3}
