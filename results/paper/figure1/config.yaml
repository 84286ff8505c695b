{experiment: figure1, profile: paper, seed: 0, dim: 4, n: 6, depth: 3, kappa: 10.0,
  instances: 50}
