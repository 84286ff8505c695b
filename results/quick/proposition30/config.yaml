{experiment: proposition30, profile: quick, seed: 0, n: 8, instances: 20}
