"""The layers that the models are made of, as Flax NNX modules."""

from npbench.nn.attention import Attention, AttentionLayer
from npbench.nn.grid import Grid, layers_for_reach, reach
from npbench.nn.layers import (
    ACTIVATIONS,
    MLP,
    LayerNorm,
    Linear,
    Map,
    Module,
    count_parameters,
    identity,
    parameter,
    stack,
    unstack,
)

__all__ = [
    "ACTIVATIONS",
    "MLP",
    "Attention",
    "AttentionLayer",
    "Grid",
    "LayerNorm",
    "Linear",
    "Map",
    "Module",
    "count_parameters",
    "identity",
    "layers_for_reach",
    "parameter",
    "reach",
    "stack",
    "unstack",
]
