steps: 10000
batch: 16
learning_rate: 0.002 # Adam's, at the peak of a cosine schedule.
warmup: 0.02 # The share of the steps over which the learning rate rises.
objective: null # likelihood, or importance-weighted for a latent model. Also elbo, squared-error.
precision: float32
# Padded sizes to compile for: more make the steps faster and the start slower. By default three
# for each of the context and the targets, if their number varies.
buckets: null
