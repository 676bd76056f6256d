"""`opdex bindings`."""

from pathlib import Path

import click

from . import overlay_option, source_argument


@click.command("bindings")
@source_argument
@overlay_option
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    metavar="DIR",
    help="The folder of the headers.",
)
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if a header is stale.")
def command(source: str | None, overlays: tuple[Path, ...], output: Path, check: bool) -> None:
    """Write the argument structs that C++ and CUDA kernels take."""
    from ..bindings import headers, leftovers
    from ..generated import stale_diffs, write_if_changed
    from ..sources import load_source

    texts = headers(load_source(source, overlays))
    files = {output / name: text for name, text in texts.items()}
    gone = leftovers(output, texts)
    if not check:
        for path, text in files.items():
            write_if_changed(path, text)
        for path in gone:
            path.unlink()
    elif faults := [*stale_diffs(files), *(f"{path} belongs to no operator." for path in gone)]:
        click.echo("\n".join((*faults, "Run the same command without --check.")))
        raise SystemExit(1)
