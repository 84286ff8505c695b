"""Attentive Neural Processes."""
