"""What a site is about: the registry, its title, where its code is, and what is new in it."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from opdex.schema import OpdexError, Registry

from ..markup.model import is_web_address
from ..settings import find_settings
from ..sources import load_source

if TYPE_CHECKING:
    from ..diff import Change


@dataclasses.dataclass
class Subject:
    registry: Registry
    title: str
    source_url: str = ""
    """Where a declaration can be read, with `{file}` and `{line}` to fill in."""
    changes: "list[Change] | None" = None
    """None where there is no earlier version to compare with."""

    @functools.cached_property
    def _added(self) -> dict[str, list[tuple[str, str]]]:
        added: dict[str, list[tuple[str, str]]] = {}
        for change in self.changes or ():
            if change.section == "added":
                added.setdefault(change.operator, []).append((change.role, change.field))
        return added

    def is_new(self, operator: str) -> bool:
        return ("operator", "") in self.additions(operator)

    def additions(self, operator: str) -> list[tuple[str, str]]:
        """Return the role and name of each new part of an operator, as in ("argument", "level")."""
        return self._added.get(operator, [])


def load_subject(
    source: str | os.PathLike[str] | None,
    overlays: Sequence[str | os.PathLike[str]] = (),
    *,
    since: str | os.PathLike[str] | None = None,
    title: str = "",
    source_url: str = "",
    base: os.PathLike[str] | str = ".",
) -> Subject:
    """Read the source. Paths are relative to `base`, and what is left out comes from `[tool.opdex]` above it."""
    with contextlib.chdir(base):
        registry = load_source(None if source is None else os.fspath(source), [Path(each) for each in overlays])
        path, settings = find_settings()
        changes = None
        if since is not None:
            from ..diff import compare

            earlier = load_source(os.fspath(since))
            listed = {operator.name for side in (earlier, registry) for operator in side.visible()}
            changes = [change for change in compare(earlier, registry) if change.operator in listed]
    title, source_url = title or settings.get("title", ""), source_url or settings.get("source-url", "")
    if not isinstance(title, str) or not isinstance(source_url, str):
        raise OpdexError(f"{path}: in [tool.opdex], title and source-url must be strings.")
    if source_url and not (is_web_address(source_url) and "{file}" in source_url):
        raise OpdexError(
            f"the source URL {source_url!r} must be a web address with {{file}} in it, "
            "such as https://example.org/blob/main/{file}#L{line}."
        )
    name = registry.library.name
    title = " ".join((title or (f"{name} operators" if name else "Operators")).split())
    return Subject(registry, title, source_url or registry.library.source_url, changes)
