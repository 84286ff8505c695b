# What the latent models add.
latent_dim: 16
covariance: diagonal # Of q(z|C): diagonal or full.
decoder: mlp # Or linear, which makes the predictive an exact Gaussian.
latent_depth: 1
samples: 50 # The draws of z behind a prediction.
