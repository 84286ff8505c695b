"""A training run in one safetensors file: its config, weights, optimiser and random state."""

import json
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from flax import nnx

from npbench import machine, plugins
from npbench.config import pretrained
from npbench.config.training import OPTIMISER, OWN, Config
from npbench.errors import InputError, RunError
from npbench.training import weights
from npbench.training.build import Recipe
from npbench.training.loop import Parts, State
from npbench.training.recipe import stored_recipe

FORMAT_VERSION = 1
FILE = "checkpoint.safetensors"
PARTIAL = weights.draft_of(Path(FILE)).name


class Checkpoint(NamedTuple):
    recipe: Recipe
    state: State
    loss_sums: np.ndarray
    """The losses so far, added up over each interval of the learning curve."""
    seconds: float

    @property
    def config(self) -> Config:
        return self.recipe.config

    @property
    def model(self) -> Any:
        return self.state.parts.for_use()

    @property
    def step(self) -> int:
        return int(self.state.step)

    @property
    def finished(self) -> bool:
        return self.step == self.config["training.steps"]


def save(checkpoint: Checkpoint, folder: Path) -> None:
    """Replace the folder's checkpoint. A crash leaves the old one or the new one, whole."""
    _write(checkpoint, folder / FILE)


def save_weights(checkpoint: Checkpoint, file: Path) -> None:
    """Without the optimiser's moments, which would triple the size and serve only to resume."""
    _write(checkpoint._replace(state=checkpoint.state._replace(moments=None)), file)


def _write(checkpoint: Checkpoint, file: Path) -> None:
    parts, moments, key, step = checkpoint.state
    trees = [("model", parts.weights), ("model", parts.others), ("key", key), ("step", step)]
    trees += [("loss_sums", checkpoint.loss_sums)]
    if moments is not None and checkpoint.config[OPTIMISER] != OWN:
        trees += [("adam.mu", moments.mu), ("adam.nu", moments.nu)]
    arrays = {name: array for tree in trees for name, array in weights.named(*tree).items()}
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "config": json.dumps(checkpoint.config),
        "code": json.dumps(dict(checkpoint.recipe.code)),
        "seconds": f"{checkpoint.seconds:.2f}",
        "threads": str(machine.compute_threads()),
    }
    try:
        weights.write(file, arrays, metadata)
    except OSError as error:
        raise RunError(f"cannot write a checkpoint to {file.parent}: {error.strerror}") from None


def read_recipe(folder: Path) -> Recipe:
    """What a folder's model was trained from. This imports none of the user's code."""
    return _read(_file(folder))[0]


def warn_of_other_threads(folder: Path) -> None:
    """XLA splits some sums among its threads, so their number changes the rounding."""
    now = str(machine.compute_threads())
    if (before := weights.read_metadata(_file(folder)).get("threads", now)) != now:
        warnings.warn(
            f"this training had {before} threads and goes on with {now}, so it will not end "
            f"exactly as an uninterrupted one would; PJRT_NPROC={before} keeps the number",
            stacklevel=2,
        )


def load(folder: Path, model: Any = None) -> Checkpoint:
    """Read a folder's checkpoint. A `model` that is not built in has to be named."""
    path = _file(folder)
    recipe, arrays, seconds = _read(path)
    recipe = stored_recipe(recipe.config, recipe.code, model)
    if plugins.is_plugin(model) and recipe.code.get("model") not in (None, plugins.digest(model)):
        warnings.warn(f"the code of {model} has changed since it was trained", stacklevel=3)
    with recipe.computing():
        outline = Parts.of(recipe.outline())
        with _reading(path, f"does not fit {model}" if "model" in recipe.parts else "is damaged"):
            state = _state(outline, arrays)
            return Checkpoint(recipe, state, arrays["loss_sums"], seconds)


def size_and_seconds(folder: Path) -> tuple[int, float]:
    """How many numbers a model holds, and how long it trained. This imports no code either."""
    _, arrays, seconds = _read(_file(folder))
    return sum(a.size for name, a in arrays.items() if name.startswith("model.")), seconds


def _file(folder: Path) -> Path:
    if pretrained.is_named(folder):
        first, *others = pretrained.files(folder)
        if any(other.parent != first.parent for other in others):
            raise InputError(f"{folder} names several models; `npbench list --models` shows them")
        return first
    path = folder if folder.suffix == ".safetensors" and folder.is_file() else folder / FILE
    if not os.path.isfile(path):  # noqa: PTH113, as `is_file` raises on a name that is too long.
        raise InputError(f"{folder} holds no trained model: it has no {FILE}")
    return path


def _read(path: Path) -> tuple[Recipe, weights.Arrays, float]:
    with _reading(path):
        if (version := int(weights.read_metadata(path)["format_version"])) <= FORMAT_VERSION:
            arrays, metadata = weights.read(path)
            config, code = (json.loads(metadata.get(key, "{}")) for key in ("config", "code"))
            return stored_recipe(config, dict(code)), arrays, float(metadata["seconds"])
    raise InputError(f"{path} has the newer format {version}; upgrade npbench")


@contextmanager
def _reading(path: Path, fault: str = "is damaged") -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path} is damaged, or not from npbench: it has no {error}") from None
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} {fault}: {error}") from None


def _state(outline: Parts, arrays: weights.Arrays) -> State:
    variables = weights.filled("model", nnx.merge_state(outline.weights, outline.others), arrays)
    trained, others = nnx.split_state(variables, nnx.Param, ...)
    step, moments = jax.device_put(arrays["step"]), None
    if any(name.startswith("adam.") for name in arrays):
        mu, nu = (weights.filled(name, outline.weights, arrays) for name in ("adam.mu", "adam.nu"))
        moments = optax.ScaleByAdamState(step, mu, nu)
    key = jax.random.wrap_key_data(jax.device_put(arrays["key"]))
    return State(outline._replace(weights=trained, others=others), moments, key, step)
