"""The transformer neural process: Equations 7 and 8."""

from typing import Any, Literal

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from npbench.errors import InputError
from npbench.models.base import (
    Activation,
    Few,
    Head,
    HiddenLayers,
    Layers,
    LeastStd,
    Size,
    Temperature,
    check_multiple,
    clear_padding,
    one_sequence,
)
from npbench.models.heads import GaussianHead, read_out
from npbench.nn.attention import Attention, AttentionLayer, FeedForward, Scores
from npbench.nn.layers import MLP, LayerNorm, Map, Module, identity, stack, stack_depth, unstack

_UNROLLED_LAYERS = 6


class TNP(Module):
    """The transformer neural process of Nguyen and Grover (2022).

        H⁽⁰⁾ = encoder(X_C, Y_C)
        H⁽ˡ⁺¹⁾ = H⁽ˡ⁾ + softmax(QKᵀ/τ) H⁽ˡ⁾ W
        p(y_t|x_t, C) = head(decoder(x_t, r_C(x_t))), where r_C(x_t) attends to H⁽ᴸ⁾

    The defaults give this, the paper's idealised network.

    - `dim`: the entries of a token.
    - `layers`: L. The attribute `layers` holds them all, each weight stacked along a first axis.
    - `heads`: each has keys of `key_size` and values of `value_size`, by default `dim`/`heads`.
    - `temperature`: τ, by default √`key_size`.
    - `scores`: Q and K come from the tokens; or with `positions` from the MLP `positions(x)`, and
      so ignore the labels (Assumption 1). That MLP has `position_dim` outputs, by default `width`.
    - `cross_attend`: the targets attend `once`, after the last layer, by queries `positions(x_t)`;
      or in `every-layer`, as tokens `encoder(x_t, 0)` that nothing attends to (TNP-D).
    - `norm`: whether each part of a layer, and the decoder, reads the tokens through a layer norm.
    - `residual`: whether the attention's result is added to the tokens, or replaces them.
    - `feed_forward`: what follows the attention in each layer: an `mlp`, a `linear` map or `none`.
    - `encoder_width`: the encoder's own `width`.

    The other settings are those of `CNP`.
    """

    def __init__(
        self,
        dim_x: int = 1,
        dim_y: int = 1,
        *,
        dim: Size = 64,
        layers: Layers = 2,
        heads: Few = 1,
        key_size: Size | None = None,
        value_size: Size | None = None,
        temperature: Temperature | None = None,
        scores: Scores = "representations",
        cross_attend: Literal["once", "every-layer"] = "once",
        norm: bool = False,
        residual: bool = True,
        feed_forward: FeedForward = "none",
        position_dim: Size | None = None,
        width: Size = 64,
        encoder_width: Size | None = None,
        encoder_depth: HiddenLayers = 2,
        decoder_depth: HiddenLayers = 2,
        activation: Activation = "relu",
        min_std: LeastStd = 1e-3,
        head: Head | None = None,
        rngs: nnx.Rngs,
    ) -> None:
        if not value_size:
            check_multiple(dim, heads, "heads")
        if not layers and cross_attend == "every-layer":
            raise InputError("model.layers should be at least 1 when the targets attend in each")
        position_dim = position_dim or width
        scored_dim = position_dim if scores == "positions" else dim

        def attention(query_inputs: int, rngs: nnx.Rngs) -> Attention:
            return Attention(
                dim,
                query_inputs=query_inputs,
                key_inputs=scored_dim,
                heads=heads,
                key_size=key_size,
                value_size=value_size,
                temperature=temperature,
                rngs=rngs,
            )

        def layer(rngs: nnx.Rngs) -> AttentionLayer:
            return AttentionLayer(
                attention(scored_dim, rngs),
                dim,
                norm=norm,
                residual=residual,
                feed_forward=feed_forward,
                width=width,
                activation=activation,
                rngs=rngs,
            )

        self.deterministic = True  # Flax's name for "not in training". `train()` clears it.
        self.dim = dim
        self.scores = scores
        self.cross_attend = cross_attend
        self.encoder: Map = MLP(
            (dim_x, dim_y), dim, encoder_width or width, encoder_depth, activation, rngs=rngs
        )
        if scores == "positions" or cross_attend == "once":
            self.positions: Map = MLP(
                dim_x, position_dim, width, encoder_depth, activation, rngs=rngs
            )
        self.layers = stack(layer, layers, rngs)
        self.norm: Map = LayerNorm(dim) if norm else identity
        if cross_attend == "once":
            self.cross_attention = attention(position_dim, rngs)
        self.head: Any = head or GaussianHead(dim_y, min_std)
        self.decoder: Map = MLP(
            (dim_x, dim), self.head.size, width, decoder_depth, activation, rngs=rngs
        )

    def __call__(self, xc: Array, yc: Array, xt: Array, mask: Array | None = None) -> Any:
        theta = self.decoder(xt, self.summary(xc, yc, xt, mask))
        return read_out(self.head, theta, xt)

    def summary(
        self, xc: Array, yc: Array, xt: Array, mask: Array | None = None
    ) -> Float[Array, "... m dim"]:
        """r_C(x_t)."""
        xc, yc = clear_padding(xc, yc, mask)
        if self.cross_attend == "once":
            tokens = self.tokens(xc, yc, mask)
            keys = self.positions(xc) if self.scores == "positions" else tokens
            return self.cross_attention(self.positions(xt), keys, tokens, mask)
        x, y = one_sequence(xc, yc, xt)
        n = xc.shape[-2]
        return self._transform(x, y, mask, n, first=n)

    @property
    def takes_sequences(self) -> bool:
        """Whether the context and the targets are tokens of one sequence."""
        return self.cross_attend == "every-layer"

    def on_sequence(self, x: Array, y: Array, mask: Array, first: int) -> Any:
        """Predict at the tokens from `first` on. `mask` marks the context among the first n."""
        summary = self._transform(x, y, mask, n=mask.shape[-1], first=first)
        xt = x[..., first:, :]
        return read_out(self.head, self.decoder(xt, summary), xt)

    def tokens(self, xc: Array, yc: Array, mask: Array | None = None) -> Float[Array, "... n dim"]:
        """H⁽ᴸ⁾, the context after self-attention."""
        xc, yc = clear_padding(xc, yc, mask)
        last, _ = _apply_layers(self.layers, self.encoder(xc, yc), mask, self._positions(xc))
        return self.norm(last)

    def trace(
        self, xc: Array, yc: Array, mask: Array | None = None
    ) -> Float[Array, "layers+1 ... n dim"]:
        """H⁽⁰⁾, …, H⁽ᴸ⁾, before the final norm."""
        xc, yc = clear_padding(xc, yc, mask)
        first = self.encoder(xc, yc)
        _, later = _apply_layers(self.layers, first, mask, self._positions(xc))
        return jnp.concatenate([first[None], later])

    def attention_weights(
        self, xc: Array, yc: Array, mask: Array | None = None, layer: int = 0
    ) -> Float[Array, "... heads n n"]:
        """β⁽ˡ⁾, the self-attention matrices of one layer, counted from zero."""
        xc, yc = clear_padding(xc, yc, mask)
        chosen = unstack(self.layers, layer)
        if self.scores == "positions":
            scored = self.positions(xc)
        else:
            inputs_of_layers = self.trace(xc, yc, mask)[:-1]
            scored = chosen.attention_norm(inputs_of_layers[layer])
        return chosen.attention.weights(scored, scored, mask)

    def _transform(self, x: Array, y: Array, mask: Array | None, n: int, first: int) -> Array:
        """The tokens from `first` on, after every layer has attended to the first n."""
        positions = self._positions(x)
        all_but_last = unstack(self.layers, slice(-1))
        # A loop copies every intermediate for the gradient; without one, depth is slow to compile.
        unroll = not self.deterministic and 0 < stack_depth(all_but_last) <= _UNROLLED_LAYERS
        tokens, _ = _apply_layers(all_but_last, self.encoder(x, y), mask, positions, n, unroll)
        # Nothing reads the context after the last layer, so that one may skip it. To skip only a
        # few tokens is not worth the compilation of a layer with other shapes.
        skipped = first if 4 * first > x.shape[-2] else 0
        last = unstack(self.layers, -1)
        tokens = last(tokens, mask, positions, context=n, first=skipped)
        return self.norm(tokens[..., first - skipped :, :])

    def _positions(self, x: Array) -> Array | None:
        return self.positions(x) if self.scores == "positions" else None


def _apply_layers(
    layers: AttentionLayer,
    tokens: Array,
    mask: Array | None,
    positions: Array | None,
    context: int | None = None,
    unroll: bool = False,
) -> tuple[Array, Array]:
    """The tokens after the last layer, and after each."""

    def step(tokens: Array, layer: AttentionLayer) -> tuple[Array, Array]:
        tokens = layer(tokens, mask, positions, context)
        return tokens, tokens

    return jax.lax.scan(step, tokens, layers, unroll=unroll)
