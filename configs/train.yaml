# The root of `npbench train`. A key is written with its group, as in `model.dim=32`.
defaults:
  - model: ???
  - kernel: rbf
  - tasks: tnp2022
  - training: default
  - _self_

seed: 0
