# The protocol of Bruinsma's thesis and of the `neuralprocesses` package.
defaults:
  - _common
  - _self_

noise: 0.05 # A variance.
context: [0, 30]
targets: 50
held_out: 4096
