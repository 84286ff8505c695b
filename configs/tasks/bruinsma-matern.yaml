# @package _global_
defaults:
  - _bruinsma@tasks
  - override /kernel: matern52
  - _self_

tasks:
  name: bruinsma-matern
