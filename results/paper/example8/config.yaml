{experiment: example8, profile: paper, seed: 0, k: 5, instances: 200}
