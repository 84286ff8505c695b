"""A neural process for data in any units, which learns how to weigh a bank of kernels.

It takes the standardised labels y of a context to be drawn from a GP with the covariance

    C = 1 + Σₖ wₖ Kₖ + σ² diag(m).

The constant stands for the uncertain level, the Kₖ are the bank's kernels, and m multiplies the
noise of each point. The layers infer w, σ² and m, and the GP's posterior under them predicts.
"""

import math
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from annotated_types import Interval
from flax import nnx
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Bool, Float

from npbench.errors import InputError
from npbench.gp.joint import JointNormal, real_entries
from npbench.gp.regression import Conditioned, normal_log_density
from npbench.models.base import Activation, LeastStd, Size, with_a_slot
from npbench.nn.bank import Bank, kinds_of
from npbench.nn.layers import MLP, Module, parameter, uniform
from npbench.tasks.batch import Batch, per_target

TAILS = 0.6
"""With a normal z, the errors of `loss` are sinh(0.6 z)/`STRETCH` deviations (Johnson, 1949)."""
STRETCH = math.sqrt(math.expm1(2 * TAILS**2) / 2)
"""The deviation of sinh(0.6 z)."""
OFTEN = 0.1
"""A series with over this share of its labels at their least, such as zero, is intermittent."""
_NOISE = -1
"""The noise has a token and a first weight too, after those of the kinds of kernel."""
_ATTENTION_PLACES = np.array([0.1, 0.35, 0.6])
"""The lengthscales over which a target averages the context's errors, as places in the bank."""
_HEADS = len(_ATTENTION_PLACES) + 3
_KERNEL_FEATURES = 7
_POINT_FEATURES = 3
_TARGET_FEATURES = 2 * _HEADS + 6


class _Context(NamedTuple):
    """One output of one task, with its labels standardised. Padding is zero throughout."""

    x: Float[Array, "n dx"]
    y: Float[Array, " n"]
    mask: Bool[Array, " n"]
    bank: Bank
    grams: Float[Array, "kernels n n"]


class _State(NamedTuple):
    """What the layers refine. The last weight is σ², and the last token is that of the noise."""

    log_weights: Float[Array, " kernels+1"]
    log_noise_multipliers: Float[Array, " n"]
    tokens: Float[Array, "kernels+1 width"]

    @property
    def summary(self) -> Float[Array, "1 width"]:
        return self.tokens.mean(axis=0)[None]


class _Covariance(NamedTuple):
    """The `matrix` C, with its `weights` w and its `noise` σ²."""

    weights: Float[Array, " kernels"]
    noise: Float[Array, ""]
    matrix: Float[Array, "n n"]


class BankNP(Module):
    """A neural process with one token for each kernel of a fixed bank. Units do not matter to it.

    In each of its `layers` it solves the context under the weighted sum of the kernels. An MLP
    reads how much each kernel explained and changes its weight, and another gives more noise to
    points that look wrong. A last solve predicts, and a decoder adjusts each target by the errors
    that were made nearby. Untrained, the layers are MacKay's (1992) updates of the weights.

    `seasonal` is the number of seasons, and True is one. Each has an input, after the others: the
    time divided by its period, or zero where there is none. A `sharp` model takes spikes as real:
    it has kernels for a season with spikes, and doubts no point of an intermittent series.
    The weights serve any number of inputs. Each output is predicted apart.
    """

    unit_free = True

    def __init__(
        self,
        dim_x: int = 1,
        dim_y: int = 1,
        *,
        seasonal: bool | Annotated[int, Interval(ge=0, le=4)] = False,
        sharp: bool = False,
        layers: Annotated[int, Interval(ge=1, le=32)] = 5,
        width: Size = 32,
        activation: Activation = "silu",
        min_std: LeastStd = 1e-3,
        rngs: nnx.Rngs,
    ) -> None:
        if dim_x <= seasonal:
            raise InputError("model.seasonal needs a further input for each season's cycles")
        self.seasons = int(seasonal)
        self.sharp = sharp
        self.layers = layers
        self.min_std = min_std

        # Checkpoints store the weights under these names. The `updater` changes the kernels'
        # weights and tokens, and the `doubter` the points' noise multipliers.
        kinds = len(kinds_of(sharp))
        self.tokens = uniform(rngs, (kinds + 1, width), 0.5)
        self.first_weights = parameter(np.append(np.full(kinds, -2.0), -1.0))
        self.updater = MLP(
            (_KERNEL_FEATURES, width, width), width + 2, 2 * width, 1, activation, rngs=rngs
        )
        self.doubter = MLP((_POINT_FEATURES, width), 1, width // 2 + 1, 1, activation, rngs=rngs)
        self.decoder = MLP((_TARGET_FEATURES, width), 2, width, 2, activation, rngs=rngs)
        # With outputs near zero, training starts from MacKay's updates and the plain posterior.
        for mlp in (self.updater, self.doubter, self.decoder):
            last = mlp.layers[-1]
            nnx.update(last, jax.tree.map(lambda weight: 0.03 * weight, nnx.state(last)))

    def __call__(self, xc: Array, yc: Array, xt: Array, mask: Array | None = None) -> JointNormal:
        return self.with_evidence(xc, yc, xt, mask)[0]

    def with_evidence(
        self, xc: Array, yc: Array, xt: Array, mask: Array | None = None
    ) -> tuple[JointNormal, Float[Array, "... dy"]]:
        """The prediction, and the log-density of each output's context under the GP it inferred."""
        xc, yc, mask = with_a_slot(xc, yc, mask)
        each_output = jnp.vectorize(
            self._predict, signature="(n,d),(n),(n),(m,d)->(m),(m),(m,m),(m),()"
        )
        mean, variance, covariances, noise_std, evidence = each_output(
            xc[..., None, :, :], yc.mT, real_entries(mask, yc).mT, xt[..., None, :, :]
        )
        law = JointNormal(mean.mT, variance.mT, _of_independent(covariances), noise_std.mT)
        return law, evidence

    def loss(self, tasks: Batch) -> Float[Array, " batch"]:
        """−log p(y_t), for a law with the predicted mean and deviation and with heavy tails.

        Under a normal law, one jump that nothing foretold would drown all other targets. But an
        intermittent series gets that law, as heavy tails would take its spikes out of the mean.
        """
        law = self(*tasks.inputs)
        stretched = STRETCH * (tasks.yt - law.mean) / law.std
        scores = jnp.arcsinh(stretched) / TAILS
        slopes = STRETCH / (TAILS * law.std * jnp.sqrt(1 + stretched**2))
        heavy = normal_log_density(scores, 0.0, 1.0) + jnp.log(slopes)

        is_normal = is_intermittent(tasks.yc.mT, real_entries(tasks.mask, tasks.yc).mT)
        densities = jnp.where(is_normal[..., None, :], law.marginal_log_density(tasks.yt), heavy)
        real = real_entries(tasks.target_mask, tasks.yt)
        return -per_target(tasks, jnp.where(real, densities, 0).sum(axis=(-2, -1)))

    def _predict(self, xc: Array, yc: Array, mask: Array, xt: Array) -> tuple[Array, ...]:
        """The fields of a `JointNormal` for one output of one task, and then its evidence."""
        xc = jnp.where(mask[:, None], xc, 0)
        yc = jnp.where(mask, yc, 0)
        y_centre = _masked_mean(yc, mask)
        y_variance = _masked_mean((yc - y_centre) ** 2, mask)
        y_unit = jnp.sqrt(jnp.where(y_variance > 0, y_variance, 1))
        bank = Bank.of(xc, mask, self.seasons, self.sharp)
        grams = bank(xc[:, None], xc[None]) * _pairs_of(mask)[None]
        context = _Context(xc, mask * (yc - y_centre) / y_unit, mask, bank, grams)

        state = self._encode(context)
        weights, noise, matrix = _covariance(state, context)

        def kernel(x1: Array, x2: Array) -> Array:
            return 1 + jnp.tensordot(weights, bank(x1, x2), 1)

        whitening = _inverse_cholesky(matrix)
        cross = (kernel(xt[:, None], xc[None]) * mask[None]).T
        gp = Conditioned(cross=whitening @ cross, labels=whitening @ context.y)
        mean = gp.mean()
        variance = jax.nn.relu(gp.variance(kernel(xt, xt)))
        covariance = _positive_semidefinite(gp.covariance(kernel(xt[:, None], xt[None])))
        errors = _left_out_errors(gp.labels @ whitening, (whitening**2).sum(axis=0))

        features = _target_features(context, xt, errors, mean, variance + noise, noise)
        shift, log_scale = _soft_clip(self.decoder(features, state.summary), 3).T
        scale = y_unit * jnp.exp(log_scale)
        densities = normal_log_density(gp.labels, 0.0, 1.0) + jnp.log(whitening.diagonal() / y_unit)
        return (
            y_centre + y_unit * (mean + shift * jnp.sqrt(variance + noise)),
            variance * scale**2,
            covariance * jnp.outer(scale, scale),
            jnp.sqrt(noise * scale**2 + (self.min_std * y_unit) ** 2),
            (densities * mask).sum(),
        )

    def _encode(self, context: _Context) -> _State:
        """All layers share their weights, and each is told its depth, from −1 to 1."""

        def layer(state: _State, depth: Array) -> tuple[_State, None]:
            return self._layer(state, context, depth), None

        depths = jnp.linspace(-1, 1, self.layers, dtype=context.y.dtype)
        state, _ = jax.lax.scan(layer, self._first_state(context), depths)
        return state

    def _first_state(self, context: _Context) -> _State:
        """The more neighbouring labels agree, the less short lengthscales and the noise weigh."""
        rows = np.array([*(member.kind for member in context.bank.members()), _NOISE])
        shortness = np.array([*(1 - kind.place for kind in context.bank.kinds), 1], context.y.dtype)
        return _State(
            log_weights=self.first_weights[rows] + shortness[rows] * _log_roughness(context),
            log_noise_multipliers=jnp.zeros_like(context.y),
            tokens=self.tokens[rows],
        )

    def _layer(self, state: _State, context: _Context, depth: Array) -> _State:
        """MacKay multiplies a term T of C by αᵀTα / tr(C⁻¹T), with α = C⁻¹y. An MLP amends that."""
        covariance = _covariance(state, context)
        precision = _inverse(covariance.matrix)
        alpha = precision @ context.y
        explained, expected = _explained_and_expected(state, context, covariance, alpha, precision)
        mackay_step = jnp.log((explained + 1e-3) / (expected + 1e-3))

        context_size = context.mask.sum().astype(alpha.dtype)
        kernel_features = [
            mackay_step,
            jnp.log(expected + 1e-3) / 3,
            state.log_weights / 6,
            jnp.arcsinh((explained - expected) * jax.lax.rsqrt(2 * expected + 0.1)),
            jax.nn.softmax(state.log_weights),
            jnp.full_like(mackay_step, depth),
            jnp.full_like(mackay_step, jnp.log1p(context_size) / 2 - 2),
        ]
        update = self.updater(jnp.stack(kernel_features, axis=-1), state.tokens, state.summary)
        gain = 1 + update[:, 0]
        offset = update[:, 1]
        weight_step = _soft_clip(mackay_step * gain + offset, 4)

        point_precisions = jnp.diagonal(precision)
        point_features = [
            jnp.log1p(_left_out_errors(alpha, point_precisions) ** 2),
            state.log_noise_multipliers,
            covariance.noise * jnp.exp(state.log_noise_multipliers) * point_precisions,
        ]
        noise_step = self.doubter(jnp.stack(point_features, axis=-1), state.summary)[:, 0]
        log_noise_multipliers = jnp.clip(state.log_noise_multipliers + noise_step, -1, 8)
        if self.sharp:
            log_noise_multipliers *= ~is_intermittent(context.y, context.mask)
        return _State(
            log_weights=jnp.clip(state.log_weights + weight_step, -25, 8),
            log_noise_multipliers=context.mask * log_noise_multipliers,
            tokens=state.tokens + update[:, 2:],
        )


def is_intermittent(y: Any, mask: Any) -> Any:
    """Along the last axis, of JAX's arrays or NumPy's."""
    ties = y == y.min(axis=-1, keepdims=True, where=mask, initial=np.inf)
    return (ties & mask).sum(axis=-1) - 1 > OFTEN * mask.sum(axis=-1)


def _log_roughness(context: _Context) -> Array:
    """The log of the semivariance ½ E(y − y′)² between nearest neighbours."""
    x, y, mask, bank, _ = context
    is_another = mask[None] & ~jnp.eye(len(y), dtype=bool)
    distances = jnp.where(is_another, bank.distances(x[:, None], x[None]) / bank.spacing, 1e4)
    # A softmax, so that neither order nor rounding chooses between equally near points.
    squares = (jax.nn.softmax(-4 * distances) * (y[:, None] - y[None]) ** 2).sum(axis=1)
    return jnp.log(jnp.where(mask.sum() > 1, _masked_mean(squares, mask), 1) / 2 + 1e-6)


def _covariance(state: _State, context: _Context) -> _Covariance:
    """The rows and columns of padding are those of the identity."""
    weights = jnp.exp(state.log_weights[:-1])
    # With less noise than this, rounding could make the matrix singular.
    rounding = 1e-9 + 2 * jnp.finfo(context.grams.dtype).eps * context.mask.sum()
    noise = jnp.exp(state.log_weights[-1]) + (1 + weights.sum()) * rounding
    diagonal = jnp.where(context.mask, noise * jnp.exp(state.log_noise_multipliers), 1)
    level = _pairs_of(context.mask)
    matrix = jnp.tensordot(weights, context.grams, 1) + level + jnp.diag(diagonal)
    return _Covariance(weights, noise, matrix)


def _explained_and_expected(
    state: _State, context: _Context, covariance: _Covariance, alpha: Array, precision: Array
) -> Float[Array, "2 kernels+1"]:
    """αᵀTα for each term T of C, and tr(C⁻¹T), which is its mean if y is drawn from N(0, C)."""
    both = jnp.stack([jnp.outer(alpha, alpha), precision], axis=-1)
    of_kernels = covariance.weights[:, None] * jnp.tensordot(context.grams, both)
    point_noises = covariance.noise * context.mask * jnp.exp(state.log_noise_multipliers)
    of_noise = point_noises @ jnp.stack([alpha**2, jnp.diagonal(precision)], axis=-1)
    return jax.nn.relu(jnp.vstack([of_kernels, of_noise])).T


def _left_out_errors(alpha: Array, point_precisions: Array) -> Array:
    """αᵢ/√(C⁻¹)ᵢᵢ: the error of predicting point i from all the others, in standard deviations."""
    return alpha * jax.lax.rsqrt(point_precisions)


def _target_features(
    context: _Context, xt: Array, errors: Array, mean: Array, variance: Array, noise: Array
) -> Float[Array, "m features"]:
    """How large the `errors` were at points like each target, and what the GP says of it.

    Points are alike if they are near, at the same time of the season, or have a like label. One
    head of the attention takes all points alike. The `variance` includes the `noise`.
    """
    x, y, mask, bank, _ = context
    distances = bank.distances(xt[:, None], x[None])
    logits = [
        *(-distances[None] / bank.lengthscales(_ATTENTION_PLACES)[:, None, None]),
        jnp.zeros_like(distances),
        4 * bank.in_phase(xt[:, None], x[None]),
        -3 * jnp.abs(mean[:, None] - y[None]),
    ]
    attention = jax.nn.softmax(jnp.where(mask[None, None], jnp.stack(logits), -1e30))
    log_errors = jnp.log(attention @ jnp.stack([errors**2, jnp.abs(errors)], axis=-1) + 0.01)

    to_nearest = jnp.where(mask[None], distances, 100 * bank.extent).min(axis=1)
    others = [
        jnp.log1p(to_nearest / bank.spacing),
        jnp.log1p(4 * to_nearest / bank.extent),
        jnp.arcsinh(mean),
        jnp.log(variance) / 4,
        jnp.log(variance / noise) / 4,
        attention[0] @ jnp.tanh(errors),  # To which side the nearest points lay.
    ]
    return jnp.concatenate([*log_errors, jnp.stack(others, axis=-1)], axis=-1)


def _of_independent(covariances: Float[Array, "... dy m m"]) -> Float[Array, "... m*dy m*dy"]:
    """The covariance of all outputs together, from that of each."""
    *batch, outputs, targets, _ = covariances.shape
    identity = jnp.eye(outputs, dtype=covariances.dtype)
    joint = jnp.einsum("...aij,ab->...iajb", covariances, identity)
    return joint.reshape(*batch, targets * outputs, targets * outputs)


def _inverse_cholesky(matrix: Array) -> Array:
    """L⁻¹, where the matrix is LLᵀ."""
    factor = jnp.linalg.cholesky(matrix, symmetrize_input=False)
    return solve_triangular(factor, jnp.eye(len(factor), dtype=factor.dtype), lower=True)


@jax.custom_jvp
def _inverse(matrix: Array) -> Array:
    """Its derivative is two products, and that of the factorisation costs several times as much."""
    whitening = _inverse_cholesky(matrix)
    return whitening.T @ whitening


_inverse.defjvps(lambda change, inverse, _: -inverse @ change @ inverse)


def _positive_semidefinite(covariance: Array) -> Array:
    """In float32, rounding can leave a smooth field's covariance an eigenvalue below zero."""
    least = jnp.linalg.eigvalsh(jax.lax.stop_gradient(covariance))[0]
    return covariance + 2 * jax.nn.relu(-least) * jnp.eye(len(covariance), dtype=least.dtype)


def _pairs_of(mask: Array) -> Bool[Array, "n n"]:
    return mask[:, None] & mask[None]


def _masked_mean(values: Array, mask: Array) -> Array:
    return (values * mask).sum() / jnp.maximum(mask.sum(), 1).astype(values.dtype)


def _soft_clip(values: Array, bound: float) -> Array:
    return bound * jnp.tanh(values / bound)
