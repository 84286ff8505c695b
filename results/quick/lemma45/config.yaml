experiment: lemma45
profile: quick
seed: 0
kappa: 100.0
n: [2, 3, 4, 16]
members: 9
