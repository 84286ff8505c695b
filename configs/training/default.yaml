steps: 10000
batch: 16
optimiser: adam # Or muon, which the presets of several models choose.
learning_rate: 0.002 # At the peak of a cosine schedule.
warmup: 0.02 # The share of the steps over which the learning rate rises.
# With null, it is likelihood, or importance-weighted for a latent model. There are also elbo,
# squared-error, marginal-likelihood, expected-likelihood and own.
objective: null
precision: float32
# Padded sizes to compile for: more make the steps faster and the start slower. With null, the
# longer the training, the more: one below 2,000 steps, and on `tnp2022` six from 18,000.
buckets: null
