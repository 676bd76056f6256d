import random
import tempfile
from pathlib import Path

import click

from .mutation import mutants
from .targets import TARGETS, Finding

ROUND = 10_000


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
                try:
                    accepted += target.run(batch, Path(scratch))
                except Finding as finding:
                    raise click.ClickException(f"{name}: {finding}") from None
            click.echo(f"{name}: {accepted} inputs parsed, {inputs - accepted} refused, no fault")


main()
