from pathlib import Path

import click

from . import overlay_option, source_argument


@click.command("lint")
@source_argument
@overlay_option
@click.option("--format", "format_", type=click.Choice(["text", "json", "github", "sarif"]), default="text")
@click.option("--select", multiple=True, metavar="RULES", help="Run only these rules: names or codes, between commas.")
@click.option("--ignore", multiple=True, metavar="RULES", help="Leave out these rules too.")
@click.option(
    "--baseline",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Report only the findings that FILE does not list.",
)
@click.option("--write-baseline", is_flag=True, help="Record today's findings in the baseline, and succeed.")
@click.option("--explain", metavar="RULE", help='Print the docs of a rule. "all" lists the rules.')
def command(
    source: str | None,
    overlays: tuple[Path, ...],
    format_: str,
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    baseline: Path | None,
    write_baseline: bool,
    explain: str | None,
) -> None:
    """Find the faults in the docs that proofreading would.

    Settings come from [tool.opdex] in pyproject.toml. The exit status is 1 if there are findings.
    """
    from opdex_docgen.lint import baseline as baselines
    from opdex_docgen.lint import lint
    from opdex_docgen.lint.report import explanation, report
    from opdex_docgen.lint.rules import RULES, rules_matching
    from opdex_docgen.lint.run import selected_rules
    from opdex_docgen.lint.settings import project_settings, with_options
    from opdex_docgen.sources import load_with_disagreements

    if explain is not None:
        click.echo(explanation(rules_matching(explain, "--explain")), nl=False)
        return
    settings = with_options(project_settings(), select, ignore)
    baseline = baseline or (Path(settings.baseline) if settings.baseline else None)
    if write_baseline and baseline is None:
        raise click.UsageError("--write-baseline needs a file: add --baseline FILE.")
    known = baselines.read_baseline(baseline) if baseline and not write_baseline else set()

    registry, disagreements = load_with_disagreements(source, overlays)
    groups = lint(registry, settings, disagreements)
    if write_baseline and baseline:
        unchecked = {rule.name for rule in RULES} - {rule.name for rule in selected_rules(settings)}
        count = baselines.write_baseline(baseline, (finding for group in groups for finding in group), unchecked)
        click.echo(f"Recorded {count} finding{'s' * (count != 1)} in {baseline}.", err=True)
        return
    new, accepted = baselines.without_known(groups, known)
    fallback_file = source if source and Path(source).is_file() else "pyproject.toml"
    operators = sum(not operator.alias_of for operator in registry.visible())
    click.echo(report(new, format_, operators=operators, accepted=accepted, fallback_file=fallback_file), nl=False)
    if new:
        raise click.exceptions.Exit(1)
