"""The architectures of the paper's Table 1, as Flax NNX modules."""

from npbench.models.anp import ANP
from npbench.models.base import NeuralProcess
from npbench.models.cnp import CNP
from npbench.models.convcnp import ConvCNP, PureConvCNP
from npbench.models.grid import Grid
from npbench.models.latent import LatentNP, LinearDecoder
from npbench.models.layers import MLP, Linear
from npbench.models.tnp import TNP

__all__ = [
    "ANP",
    "CNP",
    "MLP",
    "TNP",
    "ConvCNP",
    "Grid",
    "LatentNP",
    "Linear",
    "LinearDecoder",
    "NeuralProcess",
    "PureConvCNP",
]
