{experiment: theorem64, profile: paper, seed: 0, latent_dim: 4, instances: 200}
