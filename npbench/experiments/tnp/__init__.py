"""Transformer Neural Processes."""
