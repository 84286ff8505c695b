"""`npbench advise`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from npbench.cli.diagnosis import AsJson, Force, Output, SeedOption, print_diagnosis


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table of observations, as CSV.")],
    x: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="An input column, by name or number; repeat for more."),
    ] = None,
    y: Annotated[str | None, typer.Option(metavar="COL", help="The output column.")] = None,
    kernel: Annotated[
        str | None, typer.Option(metavar="NAME", help="Fit this kernel instead of choosing one.")
    ] = None,
    context: Annotated[
        int | None, typer.Option(metavar="N", help="Context points in a task; 64 if rows allow.")
    ] = None,
    window: Annotated[
        int | None,
        typer.Option(metavar="ROWS", help="Rows that a task spans; 16 correlation lengths' worth."),
    ] = None,
    tolerance: Annotated[
        float, typer.Option(help="The error allowed, relative to the GP's answer.")
    ] = 0.05,
    verify: Annotated[
        bool, typer.Option("--verify", help="Train the candidates, and score them on the data.")
    ] = False,
    steps: Annotated[int, typer.Option(metavar="N", help="Training steps for --verify.")] = 1000,
    missing: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Drop rows with this cell, as with NA; repeat for more."),
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, typer.Option(help="The decimal mark, if it is unclear.")
    ] = None,
    date_format: Annotated[
        str | None, typer.Option(metavar="FORMAT", help="How dates are written, as in %d/%m/%Y.")
    ] = None,
    seed: SeedOption = 0,
    output: Output = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Fit a GP to your data, and recommend an architecture and its size."""
    from npbench.config.params import validate
    from npbench.diagnostics.advice.settings import Settings
    from npbench.diagnostics.data.dataset import read_dataset

    kernel = kernel and kernel.lower()
    task = {"kernel": kernel, "context": context, "window": window, "tolerance": tolerance}
    settings = validate(Settings, task | {"verify": verify, "steps": steps, "seed": seed})
    spelling = {"missing": missing or [], "decimal": decimal, "date_format": date_format}
    data = read_dataset(file, x or [], y, **spelling)

    from npbench.diagnostics.advice.advise import advise
    from npbench.reporting.terminal import showing_progress
    from npbench.runs.diagnose import diagnose_into

    config = {"file": str(file), "x": list(data.x_names), "y": data.y_name, **spelling}
    with showing_progress():
        advice, folder = diagnose_into(
            "advise", config | settings.model_dump(), lambda: advise(data, settings), output, force
        )
    print_diagnosis(advice, folder, as_json)
