"""Convolutional Conditional Neural Processes."""
