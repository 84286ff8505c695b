{experiment: lemma54, profile: paper, seed: 0, n: 32, layers: 4, support: 5, activation: gelu,
  instances: 100}
