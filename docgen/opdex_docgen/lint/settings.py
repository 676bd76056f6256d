"""The lint's part of `[tool.opdex]`."""

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from opdex.schema import OpdexError
from opdex_docgen.settings import find_settings


class LintSettings(msgspec.Struct, frozen=True, rename="kebab", dict=True):
    """Which rules run where, and the project's own words. A rule is given by name, code or the start of a code."""

    select: tuple[str, ...] = ("all",)
    ignore: tuple[str, ...] = ()
    per_operator_ignores: dict[str, tuple[str, ...]] = {}
    """Rules to ignore, by an operator's name or a glob pattern."""
    accepted_words: tuple[str, ...] = ()
    glossary: dict[str, tuple[str, ...]] = {}
    """Each preferred term, with the terms to avoid."""
    baseline: str = ""

    @functools.cached_property
    def accepted(self) -> frozenset[str]:
        return frozenset(word.lower() for word in self.accepted_words)


def project_settings() -> LintSettings:
    """Return the settings of the nearest pyproject.toml, with `baseline` relative to that file."""
    from .rules import rules_matching

    path, table = find_settings()
    where = f"{path}: [tool.opdex]"
    if isinstance(ignores := table.get("per-operator-ignores"), dict):
        table = {**table, "per-operator-ignores": dict(_dotted(ignores))}
    try:
        settings = msgspec.convert(table, LintSettings)
    except msgspec.ValidationError as error:
        raise OpdexError(f"{where}: {str(error).replace('$.', '')}") from error
    if not settings.select:
        raise OpdexError(f"{where} select: an empty list selects no rule. Leave the key out to have them all.")
    selectors = {"select": settings.select, "ignore": settings.ignore}
    selectors |= {
        f"per-operator-ignores.{pattern!r}": rules for pattern, rules in settings.per_operator_ignores.items()
    }
    for key, rules in selectors.items():
        for selector in rules:
            rules_matching(selector, f"{where} {key}")
    for preferred, avoided in settings.glossary.items():
        if not all(term.strip() for term in (preferred, *avoided)):
            raise OpdexError(f"{where} glossary: the entry {preferred!r} has an empty term.")
    baseline = str(Path(path).parent / settings.baseline) if path and settings.baseline else ""
    return msgspec.structs.replace(settings, baseline=baseline)


def _dotted(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Undo the nesting that TOML makes of a key such as `readers.file` when it is not in quotes."""
    for key, value in table.items():
        yield from _dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def with_options(settings: LintSettings, select: Iterable[str], ignore: Iterable[str]) -> LintSettings:
    """Apply the command line. `--select` replaces both of the project's lists, and `--ignore` adds to one."""
    selected, ignored = (tuple(part for value in values for part in value.split(",")) for values in (select, ignore))
    if selected:
        settings = msgspec.structs.replace(settings, select=selected, ignore=())
    return msgspec.structs.replace(settings, ignore=(*settings.ignore, *ignored))
