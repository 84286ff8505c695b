"""`npbench show`."""

from typing import Annotated

import typer


def command(
    name: Annotated[str, typer.Argument(help="An experiment: theorem15, thm15 or 15.")],
) -> None:
    """Show a statement, how it is tested, and its parameters."""
    from npbench.config import catalogue
    from npbench.reporting import terminal

    terminal.print_experiment(catalogue.describe(name))
