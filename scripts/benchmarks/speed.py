"""Time npbench alone and against its peers, and print the tables of docs/performance.md.

The peers need the `benchmark` extra. Everything together takes over an hour.
"""

import argparse
import importlib.util
import os
from importlib.metadata import version

import commands
import everyday
import rates
from markdown_table import print_table

TRAININGS = ("rates", "scaling", "peers", "start", "score")
PARTS = (*everyday.PARTS, *TRAININGS)
PACKAGES = ("jax", "torch", "neuralprocesses", "dl4bi")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of: {', '.join(PARTS)}")
    parser.add_argument("--cores", type=int, default=1, help="the cores that a training runs on")
    parser.add_argument("--rounds", type=int, default=7, help="the turns that each side takes")
    parser.add_argument("--seconds", type=float, default=1.5, help="the length of a turn")
    parser.add_argument("--clock", choices=rates.CLOCKS, default="wall", help="that times a turn")
    parser.add_argument("--model", choices=sorted({c.model for c in rates.CASES}), help="race one")
    parser.add_argument(
        "--commit",
        action="append",
        help="whose everyday commands are timed; repeat it to compare commits (default: HEAD)",
    )
    options = parser.parse_args()
    options.parts = options.parts or (["rates"] if options.model else PARTS)
    if min(options.cores, options.rounds) < 1 or not 0 < options.seconds < 1e4:
        parser.error("--cores, --rounds and --seconds must be positive")
    unknown = set(options.parts) - set(PARTS)
    if unknown:
        parser.error(f"there is no part {min(unknown)}")
    needs_peers = set(options.parts) & set(TRAININGS)
    if needs_peers and not all(map(importlib.util.find_spec, PACKAGES)):
        parser.error("the peers are missing; run `make benchmark`, which installs them")
    return options


def print_trainings(parts: list[str], options: argparse.Namespace) -> None:
    cores = sorted(os.sched_getaffinity(0))[-options.cores :]
    print("\n" + ", ".join(f"{name} {version(name)}" for name in PACKAGES))
    commands.compile_bytecode()
    # These are generators, so a table is measured only if it is printed.
    tables = {
        "rates": rates.races(cores, options),
        "scaling": rates.scaling(cores),
        "peers": commands.against_peers(cores),
        "start": commands.starts(cores),
        "score": commands.to_score(cores),
    }
    for part in parts:
        print_table(tables[part])


def main() -> None:
    options = parse_options()
    os.environ["JAX_PLATFORMS"] = "cpu"  # The peers run there, so a GPU must not take our side.
    if parts := [part for part in everyday.PARTS if part in options.parts]:
        print_table(everyday.costs(parts, options.commit or ["HEAD"]))
    if parts := [part for part in TRAININGS if part in options.parts]:
        print_trainings(parts, options)


if __name__ == "__main__":
    main()
