"""Experiments on the representational capacity of Neural Processes."""
