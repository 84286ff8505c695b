{experiment: theorem13, profile: paper, seed: 0, layers: 16, n: 12, dim: 4, instances: 100}
