"""From a validated recipe to the model, the tasks and the objective that it describes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any

import jax
from annotated_types import Interval
from flax import nnx

from npbench import plugins
from npbench._jax.workarounds import workarounds
from npbench.config.components import arguments_of, make
from npbench.config.training import Config, has_gaps, not_named, section
from npbench.errors import InputError
from npbench.gp.kernels import KERNELS, Kernel, checked_kernel
from npbench.models import GaussianHead, LowRankHead
from npbench.models.base import predict
from npbench.models.missing import with_missing_outputs
from npbench.models.presets import MODELS
from npbench.tasks import GPTasks
from npbench.tasks.buckets import worthwhile_buckets
from npbench.tasks.presets import TASKS
from npbench.training import objectives

BUILT_IN: dict[str, Mapping[str, Any]] = {
    "model": MODELS,
    "tasks": TASKS,
    "kernel": KERNELS,
}
OFFERED = {
    "model": ("dim_x", "dim_y", "low", "high", "periodic", "rngs"),
    "tasks": ("held_out",),
    "kernel": (),
}
"""Names that are npbench's to fill, and so no settings of a component."""
MEASURED = ("dim_x", "dim_y", "low", "high", "missing_outputs", "measured_labels")
"""What a config records about a source that is no preset."""
_CRITERIA = {
    "likelihood": objectives.likelihood,
    "marginal-likelihood": objectives.marginal_likelihood,
    "expected-likelihood": objectives.expected_likelihood,
    "squared-error": objectives.squared_error,
    "elbo": objectives.elbo,
    "importance-weighted": objectives.importance_weighted,
}
Rank = Annotated[int, Interval(ge=0, le=1024)]


def has_free_head(model: Any) -> bool:
    """Whether the key `model.rank` chooses this model's head, as it does if it takes a `head`."""
    arguments = arguments_of(model)
    return "head" in arguments and "rank" not in arguments


@dataclass(frozen=True)
class Recipe:
    """A config, with the user's own `parts` that it names and a digest of each one's `code`."""

    config: Config
    parts: Mapping[str, Any] = field(default_factory=dict)
    code: Mapping[str, str] = field(default_factory=dict)

    @contextmanager
    def computing(self) -> Iterator[None]:
        """The settings of JAX under which the model is made, trained and used."""
        double = self.config["training.precision"] == "float64"
        # A GPU would otherwise round the inputs of a product.
        with workarounds(), jax.enable_x64(double), jax.default_matmul_precision("highest"):
            yield

    def key(self, use: str) -> jax.Array:
        """Separate streams for the `weights` and for the training `tasks`."""
        stream = ("weights", "tasks").index(use)
        return jax.random.fold_in(jax.random.key(self.config["seed"]), stream)

    def model(self) -> Any:
        """An untrained model at the active precision. Its weights come from the seed."""
        part, tasks = self._part("model"), section(self.config, "tasks")
        settings, offered = section(self.config, "model"), {k: tasks[k] for k in MEASURED[:4]}
        offered |= {"periodic": tasks.get("inputs") == "periodic"}
        flagged = has_gaps(self.config) and "head" in arguments_of(part)
        rank = settings.pop("rank", 0) if has_free_head(part) else 0
        dim_y, min_std = tasks["dim_y"], settings.get("min_std", 1e-3)
        if flagged:
            offered |= {"head": GaussianHead(dim_y, min_std), "dim_y": 2 * dim_y}
        if rank:
            extent = tasks["high"] - tasks["low"] or 1.0
            offered["head"] = LowRankHead(dim_y, rank, min_std, tasks["dim_x"], extent)
        if "head" in offered and settings.get("head") is None:
            settings.pop("head", None)  # An argument `head=None` without a type is a setting too.
        model = make(part, settings, **offered, rngs=nnx.Rngs(self.key("weights")))
        if not (isinstance(model, nnx.Module) and callable(model)):
            raise InputError(f"{self.config['model']} is no model: it should be a Flax NNX module")
        if not plugins.is_factory(part):
            model = nnx.clone(model)
        return with_missing_outputs(model) if flagged else model

    def outline(self) -> Any:
        """The model's structure. A user's constructor is run, as it may not bear tracing."""
        return self.model() if "model" in self.parts else nnx.eval_shape(self.model)

    @cached_property
    def tasks(self) -> Any:
        part, settings = self._part("tasks"), section(self.config, "tasks")
        del settings["held_out"]
        if self.config["kernel"] is None:
            return make(part, {k: v for k, v in settings.items() if k in arguments_of(part)})
        low, high = self._kernel(0), self._kernel(-1)
        if jax.tree.structure(low) != jax.tree.structure(high):
            raise InputError("the two ends of a kernel's range should have the same form")
        jax.eval_shape(low, jax.ShapeDtypeStruct((2, settings["dim_x"]), "float32"))
        ranged = any(isinstance(v, list) and len(v) == 2 for v in self._ranges().values())
        return GPTasks(low, kernel_high=high if ranged else None, **settings)

    def objective(self, model: Any) -> objectives.Objective:
        training, latent = section(self.config, "training"), objectives.is_latent(model)
        name = training["objective"] or ("importance-weighted" if latent else "likelihood")
        if name in ("elbo", "importance-weighted") and not latent:
            raise InputError(f"training.objective={name} needs a latent model")
        tasks = self.tasks
        if name == "expected-likelihood" and (latent or not hasattr(tasks, "oracle")):
            raise InputError(
                f"training.objective={name} needs tasks with an oracle, and a model with no latent"
            )
        buckets = training["buckets"] or worthwhile_buckets(tasks, training["steps"])
        return objectives.Objective(tasks, _CRITERIA[name], training["batch"], buckets)

    def check(self, model: Any) -> None:
        """Refuse a model of the user's own whose prediction has the wrong shape."""
        dim_x, dim_y = self.config["tasks.dim_x"], self.config["tasks.dim_y"]
        entries = (dim_y,) if has_gaps(self.config) else ()
        shapes = (2, 3, dim_x), (2, 3, dim_y), (2, 5, dim_x)
        inputs = [jax.ShapeDtypeStruct(s, self.config["training.precision"]) for s in shapes]

        def moments(model: Any, *inputs: jax.Array) -> tuple[jax.Array, jax.Array]:
            predictive = predict(model, *inputs)
            return predictive.mean, predictive.std

        mask = jax.ShapeDtypeStruct((2, 3, *entries), bool)
        for moment in jax.eval_shape(moments, model, *inputs, mask):
            if moment.shape != (2, 5, dim_y):
                raise InputError(
                    f"for 2 tasks with 5 targets, {self.config['model']} predicts the shape "
                    f"{moment.shape}, and it should be {(2, 5, dim_y)}"
                )

    def _part(self, group: str) -> Any:
        name = self.config[group]
        if group not in self.parts and plugins.is_plugin(name):
            raise not_named(group, name)
        return self.parts[group] if group in self.parts else BUILT_IN[group][name]

    def _ranges(self) -> dict[str, Any]:
        """The kernel's settings, but for those whose own default is a list."""
        known = arguments_of(self._part("kernel"))
        settings = section(self.config, "kernel")
        return {k: v for k, v in settings.items() if not isinstance(known[k].default, list | tuple)}

    def _kernel(self, end: int) -> Kernel:
        ends = {k: v[end] for k, v in self._ranges().items() if isinstance(v, list)}
        kernel = make(self._part("kernel"), section(self.config, "kernel") | ends)
        return checked_kernel(kernel, self.config["kernel"])
