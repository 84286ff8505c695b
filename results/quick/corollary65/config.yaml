{experiment: corollary65, profile: quick, seed: 0, latent_dim: 5, n: 8, noise: 0.1,
  instances: 10}
