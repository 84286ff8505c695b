"""Searches for contexts that a model cannot tell apart."""
