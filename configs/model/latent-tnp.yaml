# A TNP with a global latent variable.
defaults: [tnp, _latent, _self_]

name: latent-tnp
deterministic_path: true # Whether the decoder reads the summary as well as z.
