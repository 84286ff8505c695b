"""The model that a user enters into an experiment, which builds it at each of its sizes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from inspect import ismethod, signature
from typing import Any, NamedTuple, Self

import jax
from jaxtyping import PRNGKeyArray

from npbench import plugins
from npbench._jax.precision import computing_in
from npbench.config.components import check_keys, section, validated, with_prefix
from npbench.config.entrants import TRAINING_KEYS, Entry
from npbench.config.training import presets
from npbench.errors import InputError
from npbench.models import JointNormal, LowRankNormal, Normal, predict
from npbench.models.presets import MODELS
from npbench.models.spec import ModelSpec, model_settings
from npbench.tasks.spec import Domain
from npbench.training.parts import Parts
from npbench.training.spec import SETTINGS

_MEANINGS = {"layers": "depth", "dim": "dimension", "latent_dim": "latent dimension"}


class Sizes(NamedTuple):
    """The sizes at which a model can be built and called, and why not at each other one."""

    usable: list[int]
    refused: dict[int, str]


@dataclass(frozen=True)
class Entrant:
    """A model with every setting resolved, but for the one that the experiment `varies`."""

    spec: ModelSpec
    varies: str
    training: Mapping[str, Any]
    """Those of `TRAINING_KEYS` that the user gave."""
    dim_x: int
    profile: str
    predictive: type = object
    """The class of its prediction."""

    @classmethod
    def of(
        cls,
        experiment: str,
        entry: Entry,
        given: Mapping[str, Any],
        params: Mapping[str, Any],
        profile: str,
    ) -> Self:
        """From the keys `model`, `model.*` and `training.*`. It is refused now if it cannot run."""
        if "model" not in given:
            raise InputError(f"{next(iter(given))} is a setting of your model, so give --model")
        if isinstance(given["model"], list):
            sweep = f"npbench sweep {experiment} model=cnp,anp"
            raise InputError(f"a run has one model; for several, use `{sweep}`")
        spec = _resolved(experiment, entry, given)
        training = _training(given)
        check_keys(given, ["model", *spec.keys, *TRAINING_KEYS])

        entrant = cls(spec, entry.varies, training, params.get("dim_x") or entry.dim_x, profile)
        model = entrant._first_usable(_listed(params.get(entry.sizes)))
        if entry.needs_summary and not _has_summary(model):
            raise InputError(
                f"{experiment} searches for two contexts with one summary, and {spec.name} has no "
                "method summary(xc, yc) or summary(xc, yc, xt)"
            )
        return replace(entrant, predictive=_kind_of_prediction(model, entrant.dim_x))

    @property
    def name(self) -> str:
        return self.spec.short_name

    @property
    def model(self) -> Any:
        """As `npbench.train` takes it: its name, unless it was made in Python."""
        was_named = not self.spec.is_own or self.spec.digest is not None
        return self.spec.name if was_named else self.spec.maker

    @property
    def config(self) -> dict[str, Any]:
        """Under the keys of the command line."""
        return {"model": self.spec.name, **self.spec.keys, **self.training}

    @property
    def is_gaussian(self) -> bool:
        """Whether it predicts a Gaussian at each target."""
        return issubclass(self.predictive, Normal | LowRankNormal | JointNormal)

    @property
    def predicts_a_covariance(self) -> bool:
        return hasattr(self.predictive, "function_covariance")

    def steps(self, default: int) -> int:
        return self.training.get("training.steps", default)

    def learning_rate(self, default: float) -> float:
        return self.training.get("training.learning_rate", default)

    def keys_at(self, size: int | None) -> dict[str, Any]:
        """Its keys `model.*` for `npbench.train`."""
        return self._at(size).keys

    def build(self, size: int | None, low: float, high: float, key: PRNGKeyArray) -> Any:
        """Untrained and in float32, for inputs in [low, high]."""
        domain = Domain(self.dim_x, 1, low, high, periodic=False, missing_outputs=False)
        with computing_in("float32"):
            return self._at(size).build(domain, key)

    def example(self, size: int | None) -> Any:
        """An untrained model, which shows what it offers."""
        return Parts.of(self.build(size, -2.0, 2.0, jax.random.key(0))).for_use()

    def sizes(self, wanted: Iterable[int]) -> Sizes:
        """A model may refuse a size, as when its heads do not divide the dimension."""
        sizes = Sizes([], {})
        for size in sorted(set(wanted)):
            try:
                self._tried(size)
            except InputError as error:
                sizes.refused[size] = str(error)
            else:
                sizes.usable.append(size)
        return sizes

    def _first_usable(self, sizes: list[Any]) -> Any:
        errors = []
        for size in sizes:
            try:
                return self._tried(size)
            except InputError as error:
                errors.append(error)
        raise errors[0]

    def _tried(self, size: int | None) -> Any:
        """The `example`, once it has been called."""
        at_size = f" at {self.varies}={size}" if self.varies else ""
        with plugins.users_code(f"{self.spec.name}{at_size}"), computing_in("float32"):
            try:
                model = self.example(size)
                _kind_of_prediction(model, self.dim_x)
            except InputError as error:
                refusal = error  # It is plain already.
            else:
                return model
        raise refusal

    def _at(self, size: int | None) -> ModelSpec:
        if not self.varies:
            return self.spec
        settings = {**self.spec.settings, self.varies: size}
        return self.spec.with_settings(model_settings(self.spec.maker), settings)


def _resolved(experiment: str, entry: Entry, given: Mapping[str, Any]) -> ModelSpec:
    """The given settings over the preset's, over the constructor's."""
    spec = ModelSpec.named("model", given["model"], MODELS)
    known = model_settings(spec.maker)
    values = {} if spec.is_own else section(presets("train", model=spec.name), "model")
    if entry.varies:
        _check_varied(experiment, entry, spec, given)
        del known[entry.varies]
        values.pop(entry.varies, None)
    return spec.with_settings(known, values | section(given, "model"))


def _check_varied(experiment: str, entry: Entry, spec: ModelSpec, given: Mapping[str, Any]) -> None:
    argument = entry.varies
    sets = f"{experiment} sets a model's {_MEANINGS[argument]} by its argument `{argument}`"
    if f"model.{argument}" in given:
        raise InputError(f"{sets}, so choose that with {entry.flag_of_sizes}")
    if argument in model_settings(spec.maker):
        return
    if not plugins.is_factory(spec.maker):
        raise InputError(f"{sets}, so give its class and not a finished model")
    if spec.is_own:
        remedy = "Give its constructor one, or name a function that takes it and builds the model"
    else:
        having = [name for name, maker in MODELS.items() if argument in model_settings(maker)]
        remedy = f"The built-in models that have it are {', '.join(having)}"
    raise InputError(f"{sets}, and {spec.name} has none. {remedy}")


def _training(given: Mapping[str, Any]) -> dict[str, Any]:
    chosen = with_prefix("training", section(given, "training"))
    if others := [key for key in chosen if key not in TRAINING_KEYS]:
        raise InputError(
            f"an experiment takes no {others[0]}: it trains your model as it trains its own, and "
            f"lets you change {' and '.join(TRAINING_KEYS)}"
        )
    kinds = with_prefix("training", SETTINGS)
    return validated({key: kinds[key] for key in chosen}, chosen)


def _listed(sizes: Any) -> list[Any]:
    return sizes if isinstance(sizes, list) else [sizes]


def _has_summary(model: Any) -> bool:
    """A model may have a layer of that name."""
    summary = getattr(model, "summary", None)
    return ismethod(summary) and list(signature(summary).parameters)[:2] == ["xc", "yc"]


def _kind_of_prediction(model: Any, dim_x: int) -> type:
    """The model is traced, and computes nothing."""
    xc = jax.ShapeDtypeStruct((2, 3, dim_x), "float32")
    yc = jax.ShapeDtypeStruct((2, 3, 1), "float32")
    xt = jax.ShapeDtypeStruct((2, 5, dim_x), "float32")
    mask = jax.ShapeDtypeStruct((2, 3), bool)
    found = []

    def mean(*inputs: Any) -> Any:
        found.append(predict(*inputs, key=jax.random.key(0)))
        return found[0].mean

    shape = jax.eval_shape(mean, model, xc, yc, xt, mask).shape
    if shape != (2, 5, 1):
        raise InputError(
            f"for 2 tasks with 5 targets, {type(model).__name__} predicts the shape {shape}, "
            "and it should be (2, 5, 1)"
        )
    return type(found[0])
