# @package _global_
defaults:
  - _bruinsma@tasks
  - override /kernel: rbf
  - _self_

tasks:
  name: bruinsma-eq
