"""Neural Processes as Flax NNX modules."""
