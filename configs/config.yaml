# The root of an experiment's config. `npbench show NAME` lists the parameters.
defaults:
  - experiment: ???
  - profile: paper
  - _self_

seed: 0
