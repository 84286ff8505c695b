"""Hand-set weights for the models."""
