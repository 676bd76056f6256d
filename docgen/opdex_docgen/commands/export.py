"""`opdex export`."""

from pathlib import Path

import click

from . import overlay_option, source_argument


@click.command("export")
@source_argument
@overlay_option
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    default="-",
    metavar="FILE.json",
    help="Where to write. Left out, standard output.",
)
def command(source: str | None, overlays: tuple[Path, ...], output: Path) -> None:
    """Write a registry as JSON, which every command takes as a SOURCE."""
    from opdex.schema import to_json

    from ..generated import write_if_changed
    from ..sources import load_source

    text = to_json(load_source(source, overlays))
    if output == Path("-"):
        click.echo(text.encode(), nl=False)
    else:
        write_if_changed(output, text)
