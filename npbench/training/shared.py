"""Training a model once for all the experiments of a batch that need it."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from filelock import FileLock
from jaxtyping import PRNGKeyArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

Model = TypeVar("Model")

_store: ContextVar[tuple[Path, str] | None] = ContextVar("store", default=None)


@contextmanager
def sharing(folder: Path, code: str) -> Iterator[None]:
    """Keep shared models in `folder`. `code` is a digest of the library that trains them."""
    token = _store.set((folder, code))
    try:
        yield
    finally:
        _store.reset(token)


def train_once(
    recipe: Sequence[Any], key: PRNGKeyArray, untrained: Model, train: Callable[[Model], Model]
) -> Model:
    """`train(untrained)`, unless the batch has done it already. Outside `sharing` it just trains.

    `recipe` is a name and every setting that the weights depend on, apart from the key, the
    untrained weights and the library's code. So `train` belongs in the library, not in an
    experiment.
    """
    if not (store := _store.get()):
        return train(untrained)
    folder, code = store
    leaves, structure = jax.tree.flatten(untrained)
    digest = hashlib.sha256(json.dumps([code, jax.devices()[0].device_kind, *recipe]).encode())
    digest.update(_packed([jax.random.key_data(key), *leaves]))
    path = folder / f"{digest.hexdigest()[:32]}.safetensors"
    folder.mkdir(parents=True, exist_ok=True)
    # A second worker waits here for the first, instead of training beside it.
    with FileLock(path.with_suffix(".lock")):
        with suppress(OSError, SafetensorError, KeyError):  # Absent, or cut short by a kill.
            stored = load(path.read_bytes())
            return structure.unflatten([jnp.asarray(stored[str(i)]) for i in range(len(leaves))])
        model = train(untrained)
        path.write_bytes(_packed(jax.tree.leaves(model)))
        return model


def _packed(leaves: Sequence[Any]) -> bytes:
    return save({str(index): np.array(leaf, order="C") for index, leaf in enumerate(leaves)})
