{experiment: proposition30, profile: paper, seed: 0, n: 12, instances: 200}
