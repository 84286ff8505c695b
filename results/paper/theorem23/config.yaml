{experiment: theorem23, profile: paper, seed: 0, n: 4, dim: 4, seeds: 3, steps: 3000}
