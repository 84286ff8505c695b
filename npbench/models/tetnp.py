"""The translation-equivariant transformer neural process."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from npbench.models.base import (
    Activation,
    Extent,
    Few,
    Head,
    HiddenLayers,
    LeastStd,
    Size,
    check_multiple,
    clear_padding,
    midpoint,
    with_a_slot,
)
from npbench.models.heads import GaussianHead, read_out
from npbench.nn.layers import ACTIVATIONS, MLP, LayerNorm, Linear, Module, stack, unstack
from npbench.nn.relative import RelativeAttention


class _Layer(Module):
    """Attention, then a gated feed-forward map (Shazeer, 2020), each read through a norm."""

    def __init__(
        self, dim: int, dim_x: int, heads: int, width: int, activation: str, rngs: nnx.Rngs
    ) -> None:
        self.attention = RelativeAttention(dim, dim_x, heads, rngs=rngs)
        self.attention_norm, self.feed_forward_norm = LayerNorm(dim), LayerNorm(dim)
        self.gate, self.up = Linear(dim, width, rngs=rngs), Linear(dim, width, rngs=rngs)
        self.down = Linear(width, dim, bias=False, rngs=rngs)
        self.activation = ACTIVATIONS[activation]
        attention: Any = self.attention
        for small in attention.output, attention.slopes, attention.query, self.down:
            small.kernel[...] *= 0.3

    def __call__(self, tokens: Array, x: Array, mask: Array, first: int = 0) -> Array:
        """The tokens from `first` on, after attending to those that `mask` marks."""
        # Values skip the norm, which would bend the labels that have to pass through exactly.
        read = self.attention.among(tokens, self.attention_norm(tokens), x, mask, first)
        tokens = tokens[..., first:, :] + read
        normed = self.feed_forward_norm(tokens)
        return tokens + self.down(self.activation(self.gate(normed)) * self.up(normed))


class TETNP(Module):
    """A translation-equivariant TNP, after Ashman et al. (2024).

    A token holds a label, in units of the labels' size, and no position. Every point attends to the
    context in every layer, and the inputs enter only as differences within the attention. Their
    unit of length is `extent`, which by default is `high` − `low`.
    """

    takes_sequences = True

    equivariant = True

    def __init__(
        self,
        dim_x: int = 1,
        dim_y: int = 1,
        *,
        low: float = -2.0,
        high: float = 2.0,
        extent: Extent | None = None,
        dim: Size = 32,
        layers: Few = 5,
        heads: Few = 4,
        width: Size = 64,
        decoder_depth: HiddenLayers = 1,
        activation: Activation = "silu",
        min_std: LeastStd = 1e-3,
        head: Head | None = None,
        rngs: nnx.Rngs,
    ) -> None:
        check_multiple(dim, heads=heads)
        self.extent = extent or high - low or 1.0
        self.encoder = Linear((dim_y, 1, dim_y), dim, rngs=rngs)
        self.layers = stack(lambda r: _Layer(dim, dim_x, heads, width, activation, r), layers, rngs)
        self.head: Any = head or GaussianHead(dim_y, min_std)
        self.decoder = MLP(dim, self.head.size, width, decoder_depth, activation, rngs=rngs)

    def __call__(self, xc: Array, yc: Array, xt: Array, mask: Array | None = None) -> Any:
        theta = self.decoder(self.summary(xc, yc, xt, mask))
        return read_out(self.head, theta, xt, _size(*with_a_slot(xc, yc, mask)[1:]))

    def summary(
        self, xc: Array, yc: Array, xt: Array, mask: Array | None = None
    ) -> Float[Array, "... m dim"]:
        """r_C(x_t)."""
        xc, yc, mask = with_a_slot(*clear_padding(xc, yc, mask), mask)
        unknown = jnp.zeros((*xt.shape[:-1], yc.shape[-1]), yc.dtype)
        x, y = jnp.concatenate([xc, xt], axis=-2), jnp.concatenate([yc, unknown], axis=-2)
        return self._transform(x, y, mask, xc.shape[-2])

    def tokens(self, xc: Array, yc: Array, mask: Array | None = None) -> Float[Array, "... n dim"]:
        """The context after the last layer."""
        return self._transform(*with_a_slot(*clear_padding(xc, yc, mask), mask), first=0)

    def on_sequence(self, x: Array, y: Array, mask: Array, first: int) -> Any:
        """Predict at the tokens from `first` on. `mask` marks the context among the first n."""
        summary = self._transform(x, y, mask, first)
        return read_out(self.head, self.decoder(summary), x[..., first:, :], _size(y, mask))

    def _transform(self, x: Array, y: Array, mask: Array, first: int) -> Array:
        n = mask.shape[-1]
        # Any origin gives the same result, and one near the data rounds least.
        x = (x - jax.lax.stop_gradient(midpoint(x[..., :n, :], mask))) / self.extent
        known = jnp.zeros((*y.shape[:-1], 1), y.dtype).at[..., :n, 0].set(mask.astype(y.dtype))
        size, count = _size(y, mask), len(self.layers.down.kernel)
        tokens = self.encoder(y / size, known, jnp.log(size))
        for index in range(count):
            tokens = unstack(self.layers, index)(tokens, x, mask, first * (index == count - 1))
        return tokens


def _size(y: Array, mask: Array) -> Float[Array, "... 1 dy"]:
    """The root mean square of the context's labels, and one if there are none."""
    squares = jnp.where(mask[..., None], y[..., : mask.shape[-1], :], 0) ** 2
    count = mask.sum(axis=-1).astype(y.dtype)[..., None, None]
    return jnp.sqrt((squares.sum(axis=-2, keepdims=True) + 0.01) / (count + 0.01))
