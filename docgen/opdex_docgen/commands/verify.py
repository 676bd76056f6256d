import click

from . import source_argument


@click.command("verify")
@source_argument
@click.option(
    "-k",
    "--operator",
    "patterns",
    multiple=True,
    metavar="NAME",
    help="Only this operator, or those that match a glob.",
)
@click.option("--format", "format_", type=click.Choice(["text", "json", "github"]), default="text")
@click.option("--fail-on-skip", is_flag=True, help="Fail if a device or an extra is missing, as on a GPU runner.")
def command(source: str | None, patterns: tuple[str, ...], format_: str, fail_on_skip: bool) -> None:
    """Run the examples, and hold real outputs against their docs.

    SOURCE is a .py file or module of declarations. The exit status is 1 if there are findings.
    """
    import contextlib
    import sys

    from opdex_docgen.sources import load_source
    from opdex_docgen.verify import verifiable, verify_operator
    from opdex_docgen.verify.report import report

    # What a kernel prints must not end up inside the JSON.
    with contextlib.redirect_stdout(sys.stderr):
        registry = load_source(source)
        results = [verify_operator(registry, name) for name in verifiable(registry, patterns)]
    click.echo(report(results, format_), nl=False)
    if any(result.findings or (fail_on_skip and result.skipped) for result in results):
        raise click.exceptions.Exit(1)
