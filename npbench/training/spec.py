"""A training as a value: its model, tasks, optimiser and seed, with every default resolved."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

import jax
from annotated_types import Interval
from flax import nnx

from npbench._jax.precision import Precision
from npbench.config.components import Setting, section, validated, validated_group
from npbench.config.params import Seed, Steps
from npbench.errors import InputError
from npbench.models.spec import ModelSpec
from npbench.tasks.spec import TaskSpec
from npbench.training import objectives
from npbench.training.optimisers import Adam, Muon, Optax, Optimiser

CRITERIA = {
    "likelihood": objectives.likelihood,
    "marginal-likelihood": objectives.marginal_likelihood,
    "expected-likelihood": objectives.expected_likelihood,
    "squared-error": objectives.squared_error,
    "elbo": objectives.elbo,
    "importance-weighted": objectives.importance_weighted,
    "own": objectives.own_loss,
}
_CRITERION_NAMES: Any = Literal[*CRITERIA, None]  # pyright: ignore[reportInvalidTypeForm]
SETTINGS = {
    "steps": Setting(Steps),
    "batch": Setting(Annotated[int, Interval(ge=1, le=4096)]),
    "optimiser": Setting(Literal["adam", "muon", None]),
    "learning_rate": Setting(Annotated[float, Interval(gt=0)]),
    "warmup": Setting(Annotated[float, Interval(ge=0, le=1)]),
    "objective": Setting(_CRITERION_NAMES),
    "precision": Setting(Precision),
    "buckets": Setting(Annotated[int | None, Interval(ge=1, le=16)]),
}
"""The keys `training.NAME`, as users may give them. `configs/training/` has their defaults."""
MAY_BE_LEFT_OPEN = ("optimiser", "objective", "buckets")
"""For these, `null` asks for npbench's choice, as leaving them out does."""
SEED = Setting(Seed)
_WEIGHTS_STREAM = 0
_TASKS_STREAM = 1
_outlines: dict[tuple[str, str], Any] = {}
"""Tracing one takes longer than reading its weights, and the seeds of a model share it."""


@dataclass(frozen=True)
class OptimiserSpec:
    name: Literal["adam", "muon", "own"]
    learning_rate: float
    warmup: float
    own: Optax | None = field(default=None, compare=False)
    """The user's, from Python. It has a schedule of its own, and no folder stores it."""

    def build(self, steps: int) -> Optimiser:
        if self.own:
            return self.own
        rule = Muon if self.name == "muon" else Adam
        return rule(self.learning_rate, steps, self.warmup)


@dataclass(frozen=True)
class TrainSpec:
    """All that the trained weights depend on, but for npbench's code and the number of threads."""

    model: ModelSpec
    tasks: TaskSpec
    optimiser: OptimiserSpec
    seed: int
    steps: int
    batch: int
    precision: Precision
    objective: str | None
    """One of `CRITERIA`. It is None only if an earlier release left it to the user's code."""
    buckets: int | None
    """The number of padded sizes to compile for. It is None for the same reason alone."""
    left_open: frozenset[str] = field(default=frozenset(), compare=False)
    """Those of `MAY_BE_LEFT_OPEN` that the user left to npbench."""

    @classmethod
    def of(cls, model: ModelSpec, tasks: TaskSpec, seed: Any, training: Mapping[str, Any]) -> Self:
        """Check the seed and the `training` settings, all of which have to be given."""
        kinds = SETTINGS | {"optimiser": Setting(Literal["adam", "muon", "own"])}
        values = validated_group("training", kinds, training)
        return cls(
            model=model,
            tasks=tasks,
            optimiser=OptimiserSpec(values["optimiser"], values["learning_rate"], values["warmup"]),
            seed=validated({"seed": SEED}, {"seed": seed})["seed"],
            steps=values["steps"],
            batch=values["batch"],
            precision=values["precision"],
            objective=values["objective"],
            buckets=values["buckets"],
        )

    @classmethod
    def from_config(cls, config: Mapping[str, Any], digests: Mapping[str, str]) -> Self:
        """The inverse of `config`. It consults no preset, and imports nothing."""
        model = ModelSpec.from_config(config, digests)
        tasks = TaskSpec.from_config(config, digests)
        return cls.of(model, tasks, config["seed"], section(config, "training"))

    @property
    def config(self) -> dict[str, Any]:
        """Under the keys of the command line, as folders store it."""
        return {
            "experiment": "train",
            "model": self.model.name,
            **self.model.keys,
            **self.tasks.config,
            "training.steps": self.steps,
            "training.batch": self.batch,
            "training.optimiser": self.optimiser.name,
            "training.learning_rate": self.optimiser.learning_rate,
            "training.warmup": self.optimiser.warmup,
            "training.objective": self.objective,
            "training.precision": self.precision,
            "training.buckets": self.buckets,
            "seed": self.seed,
        }

    @property
    def digests(self) -> dict[str, str]:
        """Of the code of each plug-in, by its group."""
        choices = filter(None, [self.model, self.tasks.choice, self.tasks.kernel])
        return {choice.group: choice.digest for choice in choices if choice.digest is not None}

    @property
    def tasks_key(self) -> jax.Array:
        return jax.random.fold_in(jax.random.key(self.seed), _TASKS_STREAM)

    def untrained_model(self) -> Any:
        """At the active precision. Its weights come from the seed."""
        key = jax.random.fold_in(jax.random.key(self.seed), _WEIGHTS_STREAM)
        return self.model.build(self.tasks.domain, key)

    def outline(self) -> Any:
        """The model's structure. A user's constructor is run, as it may not bear tracing."""
        if self.model.is_own:
            return self.untrained_model()
        identity = json.dumps([self.model.name, self.model.settings, self.tasks.domain])
        if (identity, self.precision) not in _outlines:
            _outlines[identity, self.precision] = nnx.eval_shape(self.untrained_model)
        return nnx.clone(_outlines[identity, self.precision])

    def loss(self) -> objectives.Objective:
        if self.objective is None or self.buckets is None:
            raise InputError("an earlier release began this training; its command resumes it")
        criterion = CRITERIA[self.objective]
        return objectives.Objective(self.tasks.source, criterion, self.batch, self.buckets)


def usual_objective(model: Any) -> str:
    return "importance-weighted" if objectives.is_latent(model) else "likelihood"
