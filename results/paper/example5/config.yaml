{experiment: example5, profile: paper, seed: 0, lengthscale: 1.0}
