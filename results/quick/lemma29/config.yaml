{experiment: lemma29, profile: quick, seed: 0, n: 12, instances: 10, temperature: 2.5,
  constant: 3.0}
