"""`npbench probe`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from npbench.cli.diagnosis import AsJson, Force, Output, SeedOption, print_diagnosis
from npbench.errors import InputError


def _option(meaning: str, default: str) -> Any:
    return typer.Option(help=f"{meaning}; as in training, or {default} for a function.")


def command(
    model: Annotated[
        str,
        typer.Argument(
            metavar="DIR|FILE.py:FUNCTION",
            help="A folder from `npbench train`, or a function from (xc, yc, xt) to means.",
        ),
    ],
    kernel: Annotated[str | None, _option("The reference GP's kernel", "rbf")] = None,
    lengthscale: Annotated[float | None, _option("Its lengthscale", "1")] = None,
    period: Annotated[float | None, typer.Option(help="Its period, if it has one.")] = None,
    signal_std: Annotated[float | None, _option("Its standard deviation", "1")] = None,
    noise_std: Annotated[float | None, _option("That of the noise", "0.1")] = None,
    low: Annotated[float | None, _option("The least input", "-2")] = None,
    high: Annotated[float | None, _option("The largest input", "2")] = None,
    dim_x: Annotated[int | None, _option("The number of inputs", "1")] = None,
    dim_y: Annotated[int | None, _option("The number of outputs", "1")] = None,
    context: Annotated[int, typer.Option(metavar="N", help="Context points in a task.")] = 16,
    seed: SeedOption = 0,
    output: Output = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Measure what a model can represent, and say which statements apply to it."""
    from npbench.config.params import validate
    from npbench.diagnostics.probe.settings import Settings

    shape = {"kernel": kernel and kernel.lower(), "lengthscale": lengthscale, "period": period}
    sizes = {"low": low, "high": high, "dim_x": dim_x, "dim_y": dim_y, "context": context}
    stds = {"signal_std": signal_std, "noise_std": noise_std}
    settings = validate(Settings, shape | stds | sizes | {"seed": seed})
    file, _, function = model.rpartition(":")
    if not (Path(model).is_dir() or (file and function.isidentifier())):
        raise InputError(f"{model} is neither a folder from `npbench train` nor FILE.py:FUNCTION")

    from functools import partial

    from npbench.diagnostics.probe.functions import load_function
    from npbench.diagnostics.probe.probe import probe_function, probe_model
    from npbench.reporting.terminal import showing_progress
    from npbench.runs.diagnose import diagnose_into
    from npbench.training import build, checkpoints

    if Path(model).is_dir():
        trained = checkpoints.load(Path(model))
        compute = partial(probe_model, trained.model, build.build_tasks(trained.config), settings)
    else:
        compute = partial(probe_function, load_function(Path(file), function), settings)
    config = {"model": model, **settings.model_dump()}
    with showing_progress():
        found, folder = diagnose_into("probe", config, compute, output, force)
    print_diagnosis(found, folder, as_json)
