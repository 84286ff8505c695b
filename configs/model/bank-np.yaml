# Learnt weights for a fixed bank of kernels, in any units. `npbench predict` comes with two.
name: bank-np
seasonal: false # Whether a last input counts the cycles of a season.
layers: 5
width: 32
activation: silu
min_std: 0.001 # As a share of the deviation of the context's labels.
