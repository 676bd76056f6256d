import faulthandler
import random
import tempfile
from pathlib import Path

import click

from .datasets import DATASETS
from .mutation import mutants
from .parsers import PARSERS
from .running import Finding

TARGETS = PARSERS | DATASETS
ROUND = 10_000
HANG_SECONDS = 600
"""A round that takes this long ends the run, and shows where it hangs."""


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(TARGETS)))
@click.option("--inputs", default=100_000, show_default=True, help="Inputs for each parser.")
@click.option("--seed", default=0, show_default=True)
def main(names: tuple[str, ...], inputs: int, seed: int) -> None:
    """Feed damaged inputs to opdex's parsers, the C++ ones under AddressSanitizer."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or TARGETS:
            target, rng, accepted = TARGETS[name], random.Random(seed), 0
            for done in range(0, inputs, ROUND):
                batch = list(mutants(rng, target.seeds, target.words, min(ROUND, inputs - done)))
                faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
                try:
                    accepted += target.run(batch, Path(scratch))
                except Finding as finding:
                    raise click.ClickException(f"{name}: {finding}") from None
            click.echo(f"{name}: {accepted} inputs parsed, {inputs - accepted} refused, no fault")


main()
