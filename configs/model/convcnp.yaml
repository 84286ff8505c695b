# The density and the signal on a grid, a residual CNN, then a decoder.
defaults: [_common, _self_]

name: convcnp
channels: 32
layers: 6
support: 5
points_per_unit: null # By default 16 in one dimension, and 4 in two.
margin: 0.5 # How far the grid reaches beyond the inputs' range.
follow_context: true # Centre the grid on the context, for equivariance to any shift.
width: 64
decoder_depth: 1
