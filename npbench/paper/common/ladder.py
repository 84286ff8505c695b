"""Three networks for the GP mean, each with one freedom more than the one before.

    polynomial   H ← H + HA + KHW, where K is the true kernel and the tokens start from y alone
    attention    the same plus softmax(QKᵀ)HV, with linear Q, K and V, and tokens that see x too
    tnp          a standard TNP, with MLPs and norms, which is not told the kernel

The layers share their weights, and each has a linear read-out of its own. So one training gives an
estimate at every depth.
"""

from typing import Annotated, Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from annotated_types import Interval
from flax import nnx
from jaxtyping import Array, Float

from npbench.gp import RBF, posterior
from npbench.models import Normal
from npbench.nn import (
    MLP,
    Attention,
    AttentionLayer,
    LayerNorm,
    Linear,
    Map,
    Module,
    identity,
    parameter,
    stack,
    unstack,
)
from npbench.tasks import Batch

Rung = Literal["polynomial", "attention", "tnp"]
RUNGS: tuple[Rung, ...] = ("polynomial", "attention", "tnp")
LENGTHSCALE = 2.5
"""Of the RBF kernel that the lower rungs are told."""
DIM = 32
NEGLIGIBLE = 0.1
"""In GP deviations. The loss gains little from an error below it."""
_FIRST_SIZE = 0.3
"""Of what an untrained layer adds to the tokens, so that many layers in a row stay stable."""
_Depth = Annotated[int, Interval(ge=1, le=64)]


class PolynomialLayer(Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        self.within = _shrunk(Linear(DIM, DIM, bias=False, rngs=rngs), _FIRST_SIZE / 10)
        self.across = _shrunk(Linear(DIM, DIM, bias=False, rngs=rngs), _FIRST_SIZE)

    def __call__(self, tokens: Array, kernel: Float[Array, "tasks n+m n"]) -> Array:
        context = tokens[:, : kernel.shape[-1]]
        return tokens + self.within(tokens) + kernel @ self.across(context)


class TokenAttentionLayer(PolynomialLayer):
    def __init__(self, rngs: nnx.Rngs) -> None:
        super().__init__(rngs)
        self.attention = _attention(heads=2, rngs=rngs)

    def __call__(self, tokens: Array, kernel: Float[Array, "tasks n+m n"]) -> Array:
        context = tokens[:, : kernel.shape[-1]]
        return super().__call__(tokens, kernel) + self.attention(tokens, context, context)


class StandardLayer(Module):
    """That of `TNP`. Of the kernel it reads only the shape."""

    def __init__(self, rngs: nnx.Rngs) -> None:
        self.layer: Any = AttentionLayer(
            _attention(heads=4, rngs=rngs),
            DIM,
            norm=True,
            feed_forward="mlp",
            width=2 * DIM,
            activation="silu",
            rngs=rngs,
        )
        _shrunk(self.layer.feed_forward.layers[-1], _FIRST_SIZE)

    def __call__(self, tokens: Array, kernel: Float[Array, "tasks n+m n"]) -> Array:
        return self.layer(tokens, context=kernel.shape[-1])


_LAYERS = {"polynomial": PolynomialLayer, "attention": TokenAttentionLayer, "tnp": StandardLayer}


class Ladder(Module):
    """One rung, with so many `layers`. It takes tasks without padding, and has no deviation.

    Unless it is `tied`, each layer has its own weights and only the last is trained to predict. In
    training, only one task of a batch goes past the first `full_layers`, which halves the cost.
    """

    def __init__(
        self,
        dim_x: int,
        *,
        rung: Rung = "tnp",
        layers: _Depth = 16,
        full_layers: _Depth = 64,
        tied: bool = True,
        rngs: nnx.Rngs,
    ) -> None:
        self.rung = rung
        self.depth = layers
        self.full_layers = min(full_layers, layers)
        self.tied = tied
        if rung == "polynomial":
            self.encoder: Map = Linear(1, DIM, bias=False, rngs=rngs)
        else:
            hidden_layers = 1 if rung == "tnp" else 0
            self.encoder = MLP((dim_x, 1), DIM, 2 * DIM, hidden_layers, "silu", rngs=rngs)
        self.layers: Any = stack(_LAYERS[rung], 1 if tied else layers, rngs)
        self.norm: Map = LayerNorm(DIM) if rung == "tnp" else identity
        self.read_outs = parameter(np.zeros((layers, DIM)))

    def __call__(self, xc: Array, yc: Array, xt: Array, mask: Array | None = None) -> Normal:
        mean = self.means(xc, yc, xt)[-1]
        return Normal(mean, jnp.ones_like(mean))

    def means(
        self, xc: Array, yc: Array, xt: Array, depth: int | None = None
    ) -> Float[Array, "layers tasks m 1"]:
        """The estimate of the GP mean after each layer, or each of the first few."""
        layers = slice(0, depth or self.depth)
        return self._read_out(self.features(xc, yc, xt, depth), layers)

    def features(
        self, xc: Array, yc: Array, xt: Array, depth: int | None = None
    ) -> Float[Array, "layers tasks m dim"]:
        """What the read-outs are given."""
        _, features = self._advance(*self._start(xc, yc, xt), slice(0, depth or self.depth))
        return features

    def loss(self, tasks: Batch) -> Array:
        """The log of each layer's squared error in GP deviations, so that all layers count alike.

        A layer weighs by the share of the tasks that reach it.
        """
        kernel, noise = tasks.truth
        exact = posterior(kernel, tasks.xc, tasks.yc, tasks.xt, noise)
        wanted = self.wanted(tasks, exact.mean)

        def log_errors(features: Array, layers: slice) -> Array:
            means = self._read_out(features, layers)
            count = means.shape[1]
            squares = (means - wanted[layers, :count]) ** 2 / exact.variance[None, :count]
            return jnp.log(squares.mean(axis=(1, 2, 3)) + NEGLIGIBLE**2) * count / len(tasks.xc)

        early = slice(0, self.full_layers)
        late = slice(self.full_layers, self.depth)
        tokens, kernel = self._start(tasks.xc, tasks.yc, tasks.xt)
        tokens, features = self._advance(tokens, kernel, early)
        terms = log_errors(features, early)
        if self.depth > self.full_layers:
            _, features = self._advance(tokens[:1], kernel[:1], late)
            terms = jnp.append(terms, log_errors(features, late))
        return terms.mean() if self.tied else terms[-1]

    def wanted(self, tasks: Batch, gp_mean: Array) -> Float[Array, "layers tasks m 1"]:
        """What each layer is trained to estimate."""
        return jnp.broadcast_to(gp_mean, (self.depth, *gp_mean.shape))

    def _start(self, xc: Array, yc: Array, xt: Array) -> tuple[Array, Array]:
        """The first tokens of the context and the targets, and K with a norm near one."""
        x = jnp.concatenate([xc, xt], axis=1)
        y = jnp.pad(yc, [(0, 0), (0, xt.shape[1]), (0, 0)])
        n = xc.shape[1]
        kernel = RBF(LENGTHSCALE)(x, xc)
        if self.rung != "polynomial":
            return self.encoder(x, y), kernel * 2 / n
        # It is told this, as the best polynomial is. Beyond its range, a polynomial explodes.
        return self.encoder(y), kernel / _largest_eigenvalue(kernel[:, :n])

    def _advance(self, tokens: Array, kernel: Array, layers: slice) -> tuple[Array, Array]:
        """The tokens after these layers, and the targets' features after each."""
        shared = unstack(self.layers, 0)

        def step(tokens: Array, own: Any) -> tuple[Array, Array]:
            tokens = (shared if self.tied else own)(tokens, kernel)
            return tokens, tokens[:, kernel.shape[-1] :]

        stacked = None if self.tied else unstack(self.layers, layers)
        tokens, targets = jax.lax.scan(step, tokens, stacked, length=layers.stop - layers.start)
        return tokens, self.norm(targets)

    def _read_out(self, features: Array, layers: slice) -> Array:
        return jnp.einsum("ltmd,ld->ltm", features, self.read_outs[layers])[..., None]


def _largest_eigenvalue(gram: Array) -> Float[Array, "tasks 1 1"]:
    """By the power method. The second eigenvalue is a sixth of it, so a few steps are exact."""
    vector = gram.sum(axis=-1, keepdims=True)
    for _ in range(3):
        vector = gram @ vector
    return vector.mT @ gram @ vector / (vector.mT @ vector)


def _attention(heads: int, rngs: nnx.Rngs) -> Attention:
    attention: Any = Attention(DIM, heads=heads, rngs=rngs)
    _shrunk(attention.output, _FIRST_SIZE)
    return attention


def _shrunk(linear: Linear, factor: float) -> Linear:
    linear.kernel[...] *= factor
    return linear
