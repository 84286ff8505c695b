"""A training run in one safetensors file: its config, weights, optimiser and random state."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import safetensors.numpy
from flax import nnx

from npbench.config.training import Config, make_config
from npbench.errors import InputError, RunError
from npbench.training.build import build_model, precision
from npbench.training.loop import State

FORMAT_VERSION = 1
FILE = "checkpoint.safetensors"
PARTIAL = ".checkpoint.partial"


class Checkpoint(NamedTuple):
    config: Config
    state: State
    loss_sums: np.ndarray
    """The losses so far, added up over each interval of the learning curve."""
    seconds: float

    @property
    def model(self) -> Any:
        return self.state.model

    @property
    def step(self) -> int:
        return int(self.state.step)

    @property
    def finished(self) -> bool:
        return self.step == self.config["training.steps"]


def save(checkpoint: Checkpoint, folder: Path) -> None:
    """Replace the folder's checkpoint. A crash leaves the old one or the new one, whole."""
    state, (_, adam) = checkpoint.state, checkpoint.state.moments
    arrays = _named("model", state.model) | _named("adam.mu", adam.mu) | _named("adam.nu", adam.nu)
    arrays |= {"key": jax.random.key_data(state.key), "step": state.step}
    arrays |= {"loss_sums": checkpoint.loss_sums}
    # The writer would scramble an array that is not contiguous.
    arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "config": json.dumps(checkpoint.config),
        "seconds": f"{checkpoint.seconds:.2f}",
    }
    content = safetensors.numpy.save(arrays, metadata | {"sha256": _digest(arrays, metadata)})
    try:
        with (folder / PARTIAL).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        (folder / PARTIAL).replace(folder / FILE)
    except OSError as error:
        raise RunError(f"cannot write a checkpoint to {folder}: {error.strerror}") from None


def load(folder: Path) -> Checkpoint:
    """Read a folder's checkpoint, or raise an `InputError` that says what is wrong with it."""
    path = folder if folder.suffix == ".safetensors" and folder.is_file() else folder / FILE
    if not os.path.isfile(path):  # noqa: PTH113, as `is_file` raises on a name that is too long.
        raise InputError(f"{folder} holds no trained model: it has no {FILE}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata, arrays = file.metadata() or {}, {n: file.get_tensor(n) for n in file.keys()}  # noqa: SIM118
        version = int(metadata["format_version"])
        if version <= FORMAT_VERSION:
            if metadata["sha256"] != _digest(arrays, metadata):
                raise ValueError("its content does not match its checksum")
            return _assemble(arrays, metadata)
    except KeyError as error:
        raise InputError(f"{path} is damaged, or not from npbench: it has no {error}") from None
    except (safetensors.SafetensorError, OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    raise InputError(f"{path} has the newer format {version}; upgrade npbench")


def _assemble(arrays: Mapping[str, np.ndarray], metadata: Mapping[str, str]) -> Checkpoint:
    stored = json.loads(metadata["config"])
    config = make_config(stored["model"], stored)
    with precision(config):
        outline = nnx.eval_shape(lambda: build_model(config))
        model, mu, nu = (_filled(n, outline, arrays) for n in ("model", "adam.mu", "adam.nu"))
        step, key = (
            jnp.asarray(arrays["step"]),
            jax.random.wrap_key_data(jnp.asarray(arrays["key"])),
        )
    moments = optax.EmptyState(), optax.ScaleByAdamState(step, mu, nu)
    state = State(model, moments, key, step)
    return Checkpoint(config, state, arrays["loss_sums"], float(metadata["seconds"]))


def _name(prefix: str, path: tuple[Any, ...]) -> str:
    return ".".join(map(str, (prefix, *path)))


def _named(prefix: str, module: nnx.Module) -> dict[str, Any]:
    weights = nnx.to_flat_state(nnx.state(module))
    return {_name(prefix, path): weight.get_value() for path, weight in weights}


def _filled(prefix: str, outline: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    module = nnx.clone(outline)
    for path, weight in nnx.to_flat_state(nnx.state(module)):
        array = arrays[_name(prefix, path)]
        if array.shape != weight.get_value().shape:
            raise ValueError(f"{_name(prefix, path)} has the wrong shape")
        weight.set_value(jax.device_put(array))
    return module


def _digest(arrays: Mapping[str, np.ndarray], metadata: Mapping[str, str]) -> str:
    digest = hashlib.sha256(metadata["config"].encode())
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return digest.hexdigest()
