{experiment: theorem13, profile: quick, seed: 0, layers: 8, n: 12, dim: 4, instances: 20}
