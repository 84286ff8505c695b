"""What a model can represent, measured from its predictions."""
