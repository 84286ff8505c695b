"""Digests of configs and of code, which decide whether a finished run can be reused."""

import hashlib
import json
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from npbench.config import CONFIGS, PACKAGE, catalogue

_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "numpy", "scipy")
_BYSTANDERS = (
    "cli/",
    "launcher/",
    "pretrained",
    "diagnostics/advice/",
    "diagnostics/probe/",
)
"""Folders of code and of configs that have no part in a run's numbers."""


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


@cache
def code_fingerprint(name: str) -> str:
    """A digest of the code, defaults and libraries behind an experiment, or else of the library.

    Experiments do not import each other, so a change to one leaves the others' runs valid.
    """
    if name in catalogue.names():
        others = {path for other in catalogue.names() for path in _own_files(other)}
        others -= _own_files(name)
    else:
        paper = PACKAGE / "paper", CONFIGS / "experiment"
        others = {path for path in _sources() if any(map(path.is_relative_to, paper))}
    return digest([[e for path, e in _sources().items() if path not in others], _versions()])


def shared_fingerprint() -> str:
    """The same for all the code that experiments share."""
    own = {path for name in catalogue.names() for path in _own_files(name)}
    return digest([[e for path, e in _sources().items() if path not in own], _versions()])


def _own_files(name: str) -> set[Path]:
    """The YAML is searched, not parsed: a slip in it must fail that experiment and no other."""
    config = CONFIGS / "experiment" / f"{name}.yaml"
    named = re.findall(r"^module: *(\w+)\.(\w+)", config.read_text("utf-8"), re.MULTILINE)
    return {config, *(PACKAGE / "paper" / chapter / f"{m}.py" for chapter, m in named)}


@cache
def _sources() -> dict[Path, tuple[str, str]]:
    return {
        path: (path.relative_to(root).as_posix(), hashlib.sha256(path.read_bytes()).hexdigest())
        for root, pattern in ((PACKAGE, "*.py"), (PACKAGE, "*.safetensors"), (CONFIGS, "*.yaml"))
        for path in sorted(root.rglob(pattern))
        if not path.relative_to(root).as_posix().startswith(_BYSTANDERS) and path.is_file()
    }


@cache
def _versions() -> list[str]:
    return [version(library) for library in _LIBRARIES]
