# A transformer in which every point attends to the context, as in TNP-D.
defaults: [_common, _self_]

name: tnp
dim: 64
heads: 4
layers: 3
scores: representations # Or positions, for attention that ignores the labels.
cross_attend: every-layer # Or once, after the last layer.
norm: true
feed_forward: mlp # Or linear, or none.
width: 128
encoder_width: null # By default `width`.
encoder_depth: 1
decoder_depth: 1
