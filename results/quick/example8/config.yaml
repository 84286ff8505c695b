{experiment: example8, profile: quick, seed: 0, k: 5, instances: 32}
