{experiment: table1, profile: paper, seed: 0, n: 8, lengthscale: 0.5, noise: 0.01,
  seeds: 3, steps: 3000}
