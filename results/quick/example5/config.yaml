{experiment: example5, profile: quick, seed: 0, lengthscale: 1.0}
