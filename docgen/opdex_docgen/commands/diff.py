"""`opdex diff`."""

from pathlib import Path

import click

from . import overlay_option


@click.command("diff")
@click.argument("old")
@click.argument("new")
@overlay_option
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["text", "markdown", "md", "json"]),
    default="text",
    show_default=True,
    help="Markdown is for release notes.",
)
@click.pass_context
def command(context: click.Context, old: str, new: str, overlays: tuple[Path, ...], format_name: str) -> None:
    """List what changed between two sources, and exit with 1 if any of it breaks users.

    Overlays apply to NEW. An export already holds those that it was made with.
    """
    from ..diff import compare
    from ..diff.report import report
    from ..sources import load_source

    before, after = load_source(old), load_source(new, overlays)
    changes = compare(before, after)
    click.echo(report(changes, before.library, after.library, format_name), nl=False)
    context.exit(1 if any(change.breaking for change in changes) else 0)
