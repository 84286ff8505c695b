"""The conditional neural process: Equations 1 to 3."""

from flax import nnx
from jaxtyping import Array, Float

from npbench.models.base import NeuralProcess, clear_padding, masked_mean
from npbench.models.distributions import GaussianHead, Normal
from npbench.models.layers import MLP, Map


class CNP(NeuralProcess):
    """θ = decoder(x_t, r_C), where r_C is the mean of encoder(xᵢ, yᵢ) and has `dim` entries."""

    def __init__(
        self,
        dim_x: int = 1,
        dim_y: int = 1,
        *,
        dim: int = 64,
        width: int = 64,
        encoder_depth: int = 2,
        decoder_depth: int = 2,
        activation: str = "relu",
        min_std: float = 1e-3,
        rngs: nnx.Rngs,
    ) -> None:
        self.dim = dim
        self.encoder: Map = MLP((dim_x, dim_y), dim, width, encoder_depth, activation, rngs=rngs)
        self.decoder: Map = MLP(
            (dim_x, dim), 2 * dim_y, width, decoder_depth, activation, rngs=rngs
        )
        self.head = GaussianHead(dim_y, min_std)

    def __call__(self, xc: Array, yc: Array, xt: Array, mask: Array | None = None) -> Normal:
        return self.head(self.decoder(xt, self.summary(xc, yc, mask)[..., None, :]))

    def tokens(self, xc: Array, yc: Array, mask: Array | None = None) -> Float[Array, "... n dim"]:
        """The encodings hᵢ."""
        return self.encoder(*clear_padding(xc, yc, mask))

    def summary(self, xc: Array, yc: Array, mask: Array | None = None) -> Float[Array, "... dim"]:
        """r_C."""
        if not isinstance(self.encoder, MLP):
            return masked_mean(self.tokens(xc, yc, mask), mask)
        # A mean commutes with the last linear map, which then runs once instead of n times.
        hidden = self.encoder.hidden(*clear_padding(xc, yc, mask))
        return self.encoder.layers[-1](*(masked_mean(h, mask) for h in hidden))
