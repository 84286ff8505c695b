"""Latent Neural Processes."""
