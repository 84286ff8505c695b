# A Gaussian filter's density and signal at the target, then a decoder.
defaults: [_common, _self_]

name: pure-convcnp
dim: 1
lengthscale: 0.2 # The filter's, before training.
width: 64
encoder_depth: 0
decoder_depth: 2
