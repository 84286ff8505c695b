"""What training minimises. A criterion gives one loss for each task, per target point."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from npbench._jax.pytrees import STATIC, pytree
from npbench.errors import InputError
from npbench.gp.joint import real_entries
from npbench.models.base import predict
from npbench.models.distributions import Latent, log_mean_exp
from npbench.tasks import Batch
from npbench.tasks.batch import per_target, resized
from npbench.tasks.buckets import Bucket, as_sequence, size_buckets
from npbench.tasks.presets import TASKS
from npbench.tasks.sources import checked

Criterion = Callable[[Any, Batch, Array], Array]
TRAINING_DRAWS = 4
"""The draws of z behind one gradient."""


def likelihood(model: Any, tasks: Batch, key: Array | None = None) -> Float[Array, " batch"]:
    """−log p(y_T|X_T, C). A latent model draws its z from q(z|C), with `key`."""
    predictive = predict(model, *tasks.inputs, key=key)
    return -per_target(tasks, predictive.log_density(tasks.yt, tasks.target_mask))


def squared_error(model: Any, tasks: Batch, key: Array | None = None) -> Float[Array, " batch"]:
    """|μ(x_t) − y_t|². An `Objective` puts the oracle's mean, if there is one, in place of y_t."""
    errors = (model(*tasks.inputs).mean - tasks.yt) ** 2
    errors = jnp.where(real_entries(tasks.target_mask, tasks.yt), errors, 0)
    return per_target(tasks, errors.sum(axis=-1).sum(axis=-1))


def marginal_likelihood(
    model: Any, tasks: Batch, key: Array | None = None
) -> Float[Array, " batch"]:
    """−log p(y_t|x_t, C) for each target alone, which makes each interval right by itself."""
    predictive = predict(model, *tasks.inputs, key=key)
    return _marginal_loss(predictive, tasks, tasks.yt)


def expected_likelihood(
    model: Any, tasks: Batch, key: Array | None = None
) -> Float[Array, " batch"]:
    """−E log p(y_t|x_t, C) over the oracle's labels: the likelihood without their sampling noise.

    An `Objective` puts the oracle's mean plus and minus its deviation in place of y_t. A Gaussian's
    log-density is quadratic, so the average over these two points is exact.
    """
    predictive = model(*tasks.inputs)
    above, below = jnp.split(tasks.yt, 2, axis=-1)
    return (_marginal_loss(predictive, tasks, above) + _marginal_loss(predictive, tasks, below)) / 2


def elbo(model: Any, tasks: Batch, key: Array) -> Float[Array, " batch"]:
    """KL(q(z|C ∪ T) ‖ q(z|C)) − E log p(y_T|X_T, z), with z ~ q(z|C ∪ T)."""
    prior, posterior = _prior_and_posterior(model, tasks)
    z = posterior.sample(key, TRAINING_DRAWS)
    expected_log_likelihood = _log_likelihoods(model, tasks, z).mean(axis=0)
    return per_target(tasks, posterior.kl(prior) - expected_log_likelihood)


def importance_weighted(
    model: Any, tasks: Batch, key: Array, draws: int = TRAINING_DRAWS
) -> Float[Array, " batch"]:
    """−log mean p(y_T|X_T, z) q(z|C)/q(z|C ∪ T), over draws of z ~ q(z|C ∪ T)."""
    prior, posterior = _prior_and_posterior(model, tasks)
    z = posterior.sample(key, draws)
    log_weights = prior.log_density(z) - posterior.log_density(z)
    return -per_target(tasks, log_mean_exp(_log_likelihoods(model, tasks, z) + log_weights))


def own_loss(model: Any, tasks: Batch, key: Array | None = None) -> Array:
    """Whatever `model.loss(tasks)` gives, for each task or for all together."""
    return model.loss(tasks)


def is_latent(model: Any) -> bool:
    """Whether the model offers what `elbo` and `importance_weighted` call."""
    return all(hasattr(model, name) for name in ("latent", "decoder_inputs", "decode"))


@jax.tree_util.register_static
@dataclass(frozen=True, eq=False)
class _Compiled:
    """A source that is compiled into the loop, anew for each objective."""

    source: Any


_NO_SOURCE = _Compiled(None)


@pytree
@dataclass(frozen=True)
class Objective:
    """A loss for `fit`: the mean of `criterion` over a fresh `batch` from the source `tasks`.

    The default criterion is the negative log-likelihood per target. With more `buckets`, a step on
    built-in tasks spends less on padding, for one more compilation of the model each. The loss and
    its gradient stay the same.
    """

    tasks: Any
    criterion: Criterion = field(default=likelihood, metadata=STATIC)
    batch: int = 16
    buckets: int = 1
    given: Batch | None = None

    def __post_init__(self) -> None:
        if type(self.tasks) not in (*TASKS.values(), _Compiled):
            object.__setattr__(self, "tasks", _Compiled(self.tasks))

    @property
    def source(self) -> Any:
        return self.tasks.source if isinstance(self.tasks, _Compiled) else self.tasks

    def on(self, batch: Batch) -> "Objective":
        """The same loss on a batch that came from the host."""
        # Without the source in it, a compiled step serves every training of the same shape.
        tasks = self.tasks if hasattr(self.source, "oracle") else _NO_SOURCE
        return replace(self, tasks=tasks, given=batch)

    def __call__(self, model: Any, key: Array) -> Array:
        tasks, key = self._draw(key)
        return self.criterion(model, tasks, key).mean()

    def cases(self, model: Any, key: Array) -> tuple[Any, list[Callable[[Any], Array]]]:
        """The cheapest bucket that fits this batch, and the loss in each bucket."""
        tasks, key = self._draw(key)
        if isinstance(self.tasks, _Compiled) or self.tasks.outputs_apart:
            return 0, [lambda model: self.criterion(model, tasks, key).mean()]

        def loss(bucket: Bucket, model: Any) -> Array:
            batch = resized(tasks, bucket.context, bucket.targets)
            if bucket.overlap:
                batch, sequence = as_sequence(batch, bucket.overlap)
                # The criterion calls this as its model, with inputs that the sequence holds.
                return self.criterion(lambda *_: model.on_sequence(*sequence), batch, key).mean()
            return self.criterion(model, batch, key).mean()

        overlapping = getattr(model, "takes_sequences", False)
        buckets = size_buckets(self.tasks, self.buckets, overlapping)
        # The tasks of a batch share their sizes.
        n = tasks.mask[0].sum()
        m = tasks.target_mask[0].sum()
        cheapest = jnp.argmax(jnp.stack([bucket.fits(n, m) for bucket in buckets]))
        return cheapest, [partial(loss, bucket) for bucket in buckets]

    def _draw(self, key: Array) -> tuple[Batch, Array]:
        """A batch, with the labels that the criterion expects, and a key for the criterion."""
        task_key, criterion_key = jax.random.split(key)
        source = self.source
        if self.given is not None:
            tasks = self.given
        elif hasattr(source, "sample"):
            tasks = checked(source, source.sample(task_key, self.batch))
        else:
            raise InputError("`fit` needs a source with `sample`; `npbench.train` takes any")
        if self.criterion is squared_error and hasattr(source, "oracle"):
            tasks = tasks._replace(yt=source.oracle(tasks).mean)
        if self.criterion is expected_likelihood:
            exact = source.oracle(tasks)
            above = exact.mean + exact.std
            below = exact.mean - exact.std
            tasks = tasks._replace(yt=jnp.concatenate([above, below], axis=-1))
        return tasks, criterion_key


def _marginal_loss(predictive: Any, tasks: Batch, labels: Array) -> Float[Array, " batch"]:
    real = real_entries(tasks.target_mask, labels)
    densities = jnp.where(real, predictive.marginal_log_density(labels), 0)
    return -per_target(tasks, densities.sum(axis=-1).sum(axis=-1))


def _prior_and_posterior(model: Any, tasks: Batch) -> tuple[Latent, Latent]:
    """q(z|C) and q(z|C ∪ T)."""
    masks = tasks.mask, tasks.target_mask
    if tasks.mask.ndim != tasks.target_mask.ndim:  # Only one of them tells the outputs apart.
        masks = real_entries(tasks.mask, tasks.yc), real_entries(tasks.target_mask, tasks.yt)
    x = jnp.concatenate([tasks.xc, tasks.xt], axis=1)
    y = jnp.concatenate([tasks.yc, tasks.yt], axis=1)
    mask = jnp.concatenate(masks, axis=1)
    return model.latent(tasks.xc, tasks.yc, tasks.mask), model.latent(x, y, mask)


def _log_likelihoods(model: Any, tasks: Batch, z: Array) -> Float[Array, "draws batch"]:
    predictive = model.decode(z, *model.decoder_inputs(*tasks.inputs))
    return predictive.log_density(tasks.yt, tasks.target_mask)
