experiment: learnt-algorithm
profile: paper
seed: 0
kappa: [1000.0]
depth: 4
solvers: [richardson, scaled_richardson, chebyshev, squaring, conjugate_gradients,
  preconditioned, low_rank, neighbours]
seeds: 3
steps: 16000
imitation_steps: 6000
tasks: 1024
