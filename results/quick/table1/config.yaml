{experiment: table1, profile: quick, seed: 0, n: 8, lengthscale: 0.5, noise: 0.01,
  seeds: 1, steps: 150}
