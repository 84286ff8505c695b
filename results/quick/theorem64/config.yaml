{experiment: theorem64, profile: quick, seed: 0, latent_dim: 4, instances: 24}
