"""Choosing a launcher, and laying the user's `launcher.KEY=VALUE` over its YAML."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from npbench.config import CONFIGS
from npbench.config.overrides import read_settings
from npbench.config.params import validate
from npbench.errors import InputError, unknown
from npbench.runs.batch.local import Local
from npbench.runs.batch.slurm import Slurm, require_slurm

Launcher = Local | Slurm
_LAUNCHERS: dict[str, type[Launcher]] = {"local": Local, "slurm": Slurm}
_PREFIX = "launcher."


def take_launcher(texts: Mapping[str, str]) -> tuple[Launcher, dict[str, str]]:
    """The launcher that command-line settings describe, and the settings that are not about it."""
    rest = {key: text for key, text in texts.items() if not key.startswith(_PREFIX)}
    name = rest.pop("launcher", "local")
    if name not in _LAUNCHERS:
        raise unknown("launcher", name, _LAUNCHERS)
    given = {key.removeprefix(_PREFIX): t for key, t in texts.items() if key.startswith(_PREFIX)}
    if "jobs" in rest:
        given["jobs"] = rest.pop("jobs")
    defaults = _defaults(name)
    for key in given.keys() - defaults.keys():
        if name == "local" and key in _defaults("slurm"):
            raise InputError(f"{_PREFIX}{key} needs --launcher slurm")
        raise unknown("launcher setting", key, defaults)
    values = {key: None if text == "null" else text for key, text in given.items()}
    launcher = validate(_LAUNCHERS[name], defaults | values)
    if isinstance(launcher, Slurm):
        require_slurm()
    return launcher, rest


def _defaults(name: str) -> dict[str, Any]:
    return read_settings(Path(CONFIGS, "launcher", f"{name}.yaml"))
