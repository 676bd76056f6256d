"""`opdex shards`."""

from typing import Any

import click

MAX_SAMPLES = 10**18
MAX_SHARDS = 100_000


@click.command("shards")
@click.option(
    "--samples", type=click.IntRange(1, MAX_SAMPLES), required=True, metavar="N", help="Size of the data set."
)
@click.option(
    "--shards",
    "--num-shards",
    "num_shards",
    type=click.IntRange(1, MAX_SHARDS),
    default=1,
    show_default=True,
    metavar="S",
    help="The reader's num_shards.",
)
@click.option("--batch-size", type=click.IntRange(1), required=True, metavar="B", help="Batch size of each shard.")
@click.option(
    "--policy",
    type=click.Choice(["partial", "fill", "drop"], case_sensitive=False),
    default="partial",
    show_default=True,
    help="The iterator's last_batch_policy.",
)
@click.option("--epoch", type=click.IntRange(0), default=0, show_default=True, help="Which epoch to show.")
@click.option("--stick-to-shard", is_flag=True, help="Each shard_id reads the same samples in every epoch.")
@click.option("--pad-last-batch", is_flag=True, help="FILL repeats the shard's last sample.")
@click.option("--random-shuffle", "--shuffle", "random_shuffle", is_flag=True, help="Shuffle each epoch.")
@click.option("--shuffle-seed", type=int, default=0, show_default=True, help="Seed of the shuffled order.")
@click.option("--even-steps/--no-even-steps", default=True, help="Give every shard the same number of steps.")
@click.option(
    "--steps/--totals",
    "with_steps",
    default=None,
    help="List every step, or print only the totals. Left out, the size of the epoch decides.",
)
@click.option(
    "--format", "text_format", type=click.Choice(["table", "json"]), default="table", help="For people or programs."
)
def command(with_steps: bool | None, text_format: str, **settings: Any) -> None:
    """Show who reads what at each step of an epoch.

    It uses the same plan as readers and iterators do, so it shows exactly the batches that they give.
    """
    from ..guides import report
    from ..guides.overview import Overview

    overview = Overview(**settings)
    with_steps = report.lists_steps(overview, text_format, with_steps)
    if text_format == "json":
        click.echo(report.json_text(overview, with_steps))
    else:
        report.print_table(overview, with_steps)
