{experiment: theorem23, profile: quick, seed: 0, n: 4, dim: 2, seeds: 1, steps: 500}
