# @package _global_
defaults:
  - _bruinsma@tasks
  - override /kernel: weakly-periodic
  - _self_

tasks:
  name: bruinsma-weakly-periodic
