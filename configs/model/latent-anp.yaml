# An ANP with a global latent variable.
defaults: [anp, _latent, _self_]

name: latent-anp
deterministic_path: true # Whether the decoder reads the summary as well as z.
