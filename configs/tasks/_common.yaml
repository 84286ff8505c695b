# What the presets share.
low: -2.0
high: 2.0
dim_x: 1
dim_y: 1
inputs: uniform # Where the context lies: uniform, grid, jittered or periodic.
jitter: 0.0 # Added to the noise variance. Nothing else ever is.
kappa: null # Raise the noise until each context's Gram matrix has this condition number.
most_points: null # A limit on context and targets together.
