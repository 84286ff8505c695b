"""The settings of `npbench train`: one flat mapping, under the keys of the command line."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, Optional

from annotated_types import Interval
from pydantic import AfterValidator, create_model

from npbench.config import CONFIGS
from npbench.config.overrides import compose, parse_value
from npbench.config.params import Kappa, Lengthscale, Parameters, Seed, Steps, validate
from npbench.errors import InputError, unknown

Config = dict[str, Any]
GROUPS = ("model", "tasks", "kernel")
"""The keys that choose a file of `configs/`."""
ALIASES = {"steps": "training.steps", "learning_rate": "training.learning_rate"}
_MOST_NODES = 2**16


def _whole(least: int, most: int) -> Any:
    return Annotated[int, Interval(ge=least, le=most)]


def _real(least: float, most: float) -> Any:
    return Annotated[float, Interval(ge=least, le=most)]


def _range(value: Any) -> Any:
    def ordered(values: list[Any]) -> list[Any]:
        if len(values) > 2 or values != sorted(values):
            raise ValueError("should be one value, or the least and the most")
        return values

    return Annotated[list[value], AfterValidator(ordered)]


TYPES: dict[str, Any] = {
    "seed": Seed,
    **dict.fromkeys(["model.dim", "model.width", "model.channels"], _whole(1, 4096)),
    **dict.fromkeys(["model.latent_dim", "model.samples"], _whole(1, 1024)),
    **dict.fromkeys(["model.heads", "model.encoders", "model.support"], _whole(1, 64)),
    **dict.fromkeys(["model.encoder_depth", "model.decoder_depth"], _whole(0, 32)),
    **dict.fromkeys(["model.pooled_layers", "model.latent_depth"], _whole(0, 32)),
    **dict.fromkeys(["model.norm", "model.follow_context", "model.deterministic_path"], bool),
    "model.encoder_width": _whole(1, 4096) | None,
    "model.layers": _whole(0, 256),
    "model.activation": Literal["relu", "gelu", "silu", "softplus", "tanh", "identity"],
    "model.min_std": _real(0, 1e3),
    "model.scores": Literal["representations", "positions"],
    "model.cross_attend": Literal["once", "every-layer"],
    "model.feed_forward": Literal["none", "linear", "mlp"],
    "model.lengthscale": Lengthscale,
    "model.points_per_unit": _real(1e-3, 1e4) | None,
    "model.margin": _real(0, 1e6),
    "model.covariance": Literal["diagonal", "full"],
    "model.decoder": Literal["mlp", "linear"],
    **dict.fromkeys(["kernel.lengthscale", "kernel.scale", "kernel.period"], _range(Lengthscale)),
    "kernel.offset": _range(_real(0, 1e3)),
    "kernel.growth": _range(_real(-10, 10)),
    "kernel.degree": _whole(1, 16),
    **dict.fromkeys(["tasks.low", "tasks.high"], _real(-1e6, 1e6)),
    **dict.fromkeys(["tasks.dim_x", "tasks.dim_y"], _whole(1, 256)),
    **dict.fromkeys(["tasks.noise", "tasks.jitter"], _real(0, 1e6)),
    "tasks.inputs": Literal["uniform", "grid", "jittered", "periodic"],
    "tasks.kappa": Optional[Kappa],  # noqa: UP045
    "tasks.context": _range(_whole(0, 4096)),
    "tasks.targets": _range(_whole(1, 4096)),
    "tasks.most_points": _whole(1, 8192) | None,
    "tasks.held_out": _whole(2, 1_000_000),
    "training.steps": Steps,
    "training.batch": _whole(1, 4096),
    "training.learning_rate": Annotated[float, Interval(gt=0)],
    "training.warmup": _real(0, 1),
    "training.objective": Literal[
        "likelihood", "squared-error", "elbo", "importance-weighted", None
    ],
    "training.precision": Literal["float32", "float64"],
    "training.buckets": _whole(1, 16) | None,
}


def choices(group: str) -> list[str]:
    """The models, task presets or kernels that `configs/` holds."""
    return sorted(path.stem for path in (CONFIGS / group).glob("[!_]*.yaml"))


def make_config(model: str, settings: Mapping[str, Any] | None = None) -> Config:
    """Compose the defaults for `model`, lay `settings` over them and validate the whole."""
    given = without_aliases(settings or {})
    for key, wanted in (("experiment", "train"), ("model", model)):
        if (other := given.pop(key, wanted)) != wanted:
            raise InputError(f"the config is for {other}, not for {wanted}")
    chosen = {"model": model} | {group: given.pop(group) for group in GROUPS if group in given}
    for group, name in chosen.items():
        if name not in choices(group):
            raise unknown("task preset" if group == "tasks" else group, str(name), choices(group))
    defaults = _defaults(*(f"{group}={name}" for group, name in chosen.items()))
    for key in given:
        if key not in defaults:
            raise unknown("key", key, defaults)
    values = {key: value for key, value in (defaults | given).items() if key not in GROUPS}
    fields: dict[str, Any] = {key: (TYPES[key], ...) for key in values}
    valid = validate(create_model("Settings", __base__=Parameters, **fields), values).model_dump()
    config = {"experiment": "train"} | defaults | {k: _single(v) for k, v in valid.items()}
    _check_tasks(section(config, "tasks"))
    _check_model(config)
    return config


def parse_settings(texts: Mapping[str, str]) -> dict[str, Any]:
    """The values of settings typed on a command line."""
    return {key: parse_value(key, text) for key, text in texts.items()}


def with_tasks(config: Config, settings: Mapping[str, Any]) -> Config:
    """`config` with other tasks, to test a model on. A new preset keeps only the dimensions."""
    check_task_keys(settings)
    dropped: tuple[str, ...] = ("model", "training")
    if "tasks" in settings:
        dropped += ("tasks", "kernel")
    elif settings.get("kernel", config["kernel"]) != config["kernel"]:
        dropped += ("kernel.period", "kernel.offset", "kernel.degree", "kernel.growth")
    dimensions = {key: config[key] for key in ("tasks.dim_x", "tasks.dim_y")}
    kept = {key: value for key, value in config.items() if not key.startswith(dropped)}
    tasks = make_config("cnp", kept | dimensions | dict(settings))
    for key, trained in dimensions.items():
        if tasks[key] != trained:
            raise InputError(f"the model was trained with {key}={trained}")
    return {k: v for k, v in tasks.items() if k.startswith(("tasks", "kernel"))}


def check_task_keys(settings: Mapping[str, Any]) -> None:
    for key in settings:
        if key.partition(".")[0] not in ("tasks", "kernel"):
            raise InputError(f"{key} is no setting of the tasks; only tasks.* and kernel.* are")


def section(config: Config, group: str) -> dict[str, Any]:
    """The settings of one group, without its name."""
    return {k.partition(".")[2]: v for k, v in config.items() if k.startswith(f"{group}.")}


def grid_density(config: Config) -> float:
    """A ConvCNP's nodes per unit of length."""
    return config["model.points_per_unit"] or (16 if config["tasks.dim_x"] == 1 else 4)


def without_aliases(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings under their full keys."""
    for alias, key in ALIASES.items():
        if alias in settings and key in settings and settings[key] != settings[alias]:
            raise InputError(f"{key} is given twice")
    return {ALIASES.get(key, key): value for key, value in settings.items()}


@cache
def _defaults(*groups: str) -> Config:
    composed = compose("train", groups)
    flat = {"seed": composed.pop("seed")}
    for group, values in composed.items():
        flat |= {group if key == "name" else f"{group}.{key}": v for key, v in values.items()}
    return {group: flat[group] for group in GROUPS} | flat


def _single(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _check_tasks(tasks: dict[str, Any]) -> None:
    if tasks["low"] >= tasks["high"]:
        raise InputError("tasks.low should be less than tasks.high")
    sizes = tasks["context"], tasks["targets"]
    context, targets = (size if isinstance(size, list) else [size] for size in sizes)
    if tasks["most_points"] is not None and tasks["most_points"] < context[-1] + targets[0]:
        raise InputError(
            f"{context[-1]} context points and {targets[0]} targets exceed "
            f"tasks.most_points={tasks['most_points']}; raise it, or set it to null"
        )


def _check_model(config: Config) -> None:
    name, model = config["model"], section(config, "model")
    for key in model.keys() & {"heads", "encoders"}:
        if model["dim"] % model[key]:
            raise InputError(f"model.dim={model['dim']} is no multiple of model.{key}={model[key]}")
    if name.endswith("tnp") and not model["layers"]:
        raise InputError(f"model.layers should be at least 1 for {name}")
    objective = config["training.objective"]
    if objective in ("elbo", "importance-weighted") and not name.startswith("latent-"):
        raise InputError(f"training.objective={objective} needs a latent model")
    if name == "convcnp":
        if config["tasks.dim_x"] > 2:
            raise InputError("convcnp takes inputs in one or two dimensions")
        length = config["tasks.high"] - config["tasks.low"] + 2 * model["margin"]
        if (length * grid_density(config)) ** config["tasks.dim_x"] > _MOST_NODES:
            raise InputError(f"the grid has over {_MOST_NODES} nodes; lower model.points_per_unit")
