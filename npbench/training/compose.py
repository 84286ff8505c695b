"""From a model's name and the keys of the command line to a checked `TrainSpec`.

This is the edge: Hydra's presets and the user's keys go no further.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from npbench import plugins
from npbench._jax.precision import computing_in
from npbench.config.components import check_keys, group_of, section, validated_group
from npbench.config.training import presets, without_aliases
from npbench.errors import InputError
from npbench.models.presets import MODELS
from npbench.models.spec import ModelSpec, model_settings
from npbench.tasks.buckets import worthwhile_buckets
from npbench.tasks.compose import compose_tasks, is_task_key
from npbench.tasks.presets import TASKS
from npbench.training import memory
from npbench.training.spec import MAY_BE_LEFT_OPEN, SETTINGS, TrainSpec, usual_objective

_usual_objectives: dict[str, str] = {}


def compose_training(
    model: Any, settings: Mapping[str, Any] | None = None, sources: Mapping[str, Any] = TASKS
) -> TrainSpec:
    """Lay `settings` over the presets, and check the whole. Plug-ins in them are imported.

    `sources` are the sources of tasks that have a name.
    """
    given = without_aliases(settings or {})
    _check_meant_for("train", given.pop("experiment", "train"))
    _check_meant_for(plugins.name_of(model), plugins.name_of(given.pop("model", model)))
    left_open = {name for name in MAY_BE_LEFT_OPEN if given.get(f"training.{name}") is None}
    for name in left_open:
        given.pop(f"training.{name}", None)

    chosen = ModelSpec.named("model", model, MODELS)
    values = presets("train", model=None if chosen.is_own else chosen.name) | given
    spec = TrainSpec.of(
        model=chosen.with_settings(model_settings(chosen.maker), section(values, "model")),
        tasks=compose_tasks({key: given[key] for key in given if is_task_key(key)}, sources),
        seed=values["seed"],
        training=validated_group("training", SETTINGS, section(values, "training")),
    )
    check_keys([key for key in given if group_of(key) != "kernel"], spec.config)

    usual = _checked_usual_objective(spec)
    spec = replace(
        spec,
        objective=spec.objective or usual,
        buckets=spec.buckets or worthwhile_buckets(spec.tasks.source, spec.steps),
        left_open=frozenset(left_open),
    )
    _check_objective(spec, is_latent_model=usual == "importance-weighted")
    return spec


def _check_meant_for(wanted: str, found: str) -> None:
    if found != wanted:
        raise InputError(f"the config is for {found}, not for {wanted}")


def _checked_usual_objective(spec: TrainSpec) -> str:
    """Raise now what building the model would raise later. A sweep asks at every point."""
    model = spec.model
    identity = json.dumps([model.name, model.digest, model.settings, spec.tasks.domain])
    is_identified = not model.is_own or model.digest is not None
    if identity not in _usual_objectives or not is_identified:
        with computing_in(spec.precision):
            outline = spec.outline()
        memory.check_weights(outline)
        _usual_objectives[identity] = usual_objective(outline)
    return _usual_objectives[identity]


def _check_objective(spec: TrainSpec, is_latent_model: bool) -> None:
    if spec.objective in ("elbo", "importance-weighted") and not is_latent_model:
        raise InputError(f"training.objective={spec.objective} needs a latent model")
    has_oracle = hasattr(spec.tasks.source, "oracle")
    if spec.objective == "expected-likelihood" and (is_latent_model or not has_oracle):
        raise InputError(
            f"training.objective={spec.objective} needs tasks with an oracle, "
            "and a model with no latent"
        )
    if spec.objective == "own" and not hasattr(spec.model.maker, "loss"):
        raise InputError("training.objective=own needs a model class with a method `loss(tasks)`")
    is_built_in = not spec.model.is_own
    if spec.objective == "expected-likelihood" and is_built_in and not spec.model.is_gaussian:
        raise InputError(f"training.objective={spec.objective} is exact only for a Gaussian head")
