{experiment: lemma54, profile: quick, seed: 0, n: 16, layers: 4, support: 5, activation: gelu,
  instances: 20}
