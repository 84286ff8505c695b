"""Conditional Neural Processes."""
