"""`npbench predict`."""

from pathlib import Path
from typing import Annotated

import typer

from npbench.cli import table
from npbench.cli.diagnosis import AsJson, Force, Output, SeedOption, print_diagnosis
from npbench.errors import InputError


def command(
    file: table.File,
    x: table.X = None,
    y: table.Y = None,
    group: table.Group = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="M", help="bank-np, gp, naive, or a folder from `npbench train`."),
    ] = None,
    at: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Predict at the inputs in this table.")
    ] = None,
    ahead: Annotated[
        int | None, typer.Option(metavar="N", help="Forecast so many steps after the last value.")
    ] = None,
    season: Annotated[
        list[str] | None,
        typer.Option(
            metavar="S",
            help="day, week, month, year, none, or a length: in rows for dates, and else in the "
            "input's units. Repeat for a second.",
        ),
    ] = None,
    quantiles: Annotated[
        list[str] | None,
        typer.Option(metavar="P,...", help="Add a column for each, as in 0.1,0.5,0.9."),
    ] = None,
    trial: Annotated[
        bool, typer.Option("--trial/--no-trial", help="First score the methods on known rows.")
    ] = True,
    samples: Annotated[int, typer.Option(metavar="N", help="Also draw joint samples.")] = 0,
    allow_negative: Annotated[
        bool,
        typer.Option("--allow-negative", help="Let a series go below zero that never has."),
    ] = False,
    missing: table.Missing = None,
    decimal: table.Decimal = None,
    date_format: table.DateFormat = None,
    keep_extremes: table.KeepExtremes = False,
    seed: SeedOption = 0,
    output: Output = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Fill the gaps in your data, forecast it or interpolate it, and say how far to trust that.

    \b
    npbench predict examples/co2.csv --ahead 104

    Without --model, bank-np predicts, unless the naive rule is far better on held-out rows.
    """
    from npbench.config.params import validate
    from npbench.tabular.prediction.settings import Settings
    from npbench.tabular.prediction.targets import LEAST_ROWS, request_for
    from npbench.tabular.reading.dataset import read
    from npbench.tabular.reading.files import STANDARD_INPUT, read_table

    asked = {"ahead": ahead, "season": season, "quantiles": quantiles, "samples": samples}
    how = {"trial": trial, "seed": seed, "allow_negative": allow_negative}
    settings = validate(Settings, asked | how)
    if at and ahead:
        raise InputError("give either --at or --ahead")
    if file == at == STANDARD_INPUT:
        raise InputError("only one of the two tables can come from standard input")
    options = table.options(x, y, group, missing, decimal, date_format, keep_extremes)
    reading = read(read_table(file), **options, least_rows=LEAST_ROWS)
    request = request_for(reading, read_table(at) if at else None, ahead)

    from npbench.diagnostics.diagnosis import Diagnosis
    from npbench.reporting.terminal import showing_progress
    from npbench.runs.diagnose import diagnose_into
    from npbench.tabular.prediction.overview import described
    from npbench.tabular.prediction.predict import predict

    def compute() -> Diagnosis:
        return described(request, predict(request, model, settings), bool(model))

    config = {"file": str(file), **options, "model": model, "at": at and str(at)}
    with showing_progress():
        found, folder = diagnose_into(
            "predict", config | settings.model_dump(), compute, output, force
        )
    print_diagnosis(found, folder, as_json)
