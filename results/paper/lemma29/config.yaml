{experiment: lemma29, profile: paper, seed: 0, n: 12, instances: 50, temperature: 2.5,
  constant: 3.0}
