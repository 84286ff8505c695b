# A CNP whose summary gives q(z|C).
defaults: [cnp, _latent, _self_]

name: latent-cnp
deterministic_path: false # Whether the decoder reads the summary as well as z.
