"""The models that `advise` chooses among, in the sizes that it advises and `--verify` trains."""

import shlex
from collections.abc import Mapping
from typing import Any

from npbench.config.sizes import SMALL, TRAINING

_SHARE_OF_STEPS = {"squaring-np": 0.3}
"""Its steps take about three times as long as the others'."""
_CONVCNP = {
    1: {"model.cnn": "unet", "model.layers": 4},  # A U-Net sees the whole window, and so a season.
    2: {"model.points_per_unit": 2.5, "model.support": 3, "model.layers": 4, "model.channels": 16},
}


def names(inputs: int) -> list[str]:
    return [name for name in SMALL if name != "convcnp" or inputs in _CONVCNP]


def usual_steps(rows: int) -> int:
    """About sixty passes over the rows. With many more, a model learns a short series by heart."""
    return min(max(rows, 100), 1000)


def settings_of(name: str, inputs: int, steps: int) -> dict[str, Any]:
    steps = max(round(steps * _SHARE_OF_STEPS.get(name, 1)), 1)
    own = _CONVCNP[inputs] if name == "convcnp" else {}
    return SMALL[name] | own | TRAINING | {"training.batch": 8, "training.steps": steps}


def command(name: str, file: str, tasks: Mapping[str, Any], settings: Mapping[str, Any]) -> str:
    """What to paste into a shell. `tasks` are the reader's options and the tasks' sizes."""
    words = ["npbench", "train", name, f"--data={file}", *_flags(tasks)]
    return shlex.join([*words, *(f"{key}={value}" for key, value in settings.items())])


def predict_command(file: str, options: Mapping[str, Any]) -> str:
    """With the reader's `options`. A name that starts like a flag gets its folder."""
    path = f"./{file}" if file.startswith("-") and file != "-" else file
    return shlex.join(["npbench", "predict", path, *_flags(options)])


def _flags(options: Mapping[str, Any]) -> list[str]:
    words = []
    for key, value in options.items():
        flag = f"tasks.{key}" if key in ("context", "window") else f"--{key.replace('_', '-')}"
        values = value if isinstance(value, list) else [value]
        words += [flag if each is True else f"{flag}={each}" for each in values if each]
    return words
