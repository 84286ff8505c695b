"""Figures, terminal tables and HTML. Nothing here imports JAX."""
