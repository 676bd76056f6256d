"""What changed between two registries, and which of it breaks users."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from opdex.schema import OperatorRecord, Registry

from . import arguments, inputs, operators, outputs
from .change import SECTIONS, Change, Kind, Section

__all__ = ["KINDS", "SECTIONS", "Change", "Note", "compare", "compare_versions", "notes_of", "sections_of"]

KINDS: tuple[type[Kind], ...] = (*operators.KINDS, *inputs.KINDS, *arguments.KINDS, *outputs.KINDS)


class Note(NamedTuple):
    """One line of release notes: a change, and every operator that it happened to."""

    section: Section
    breaking: bool
    text: str
    operators: list[str]


def compare(old: Registry, new: Registry) -> list[Change]:
    """Return the changes from one registry to another, by operator."""
    changes: list[Change] = []
    for name in sorted({operator.name for registry in (old, new) for operator in registry}):
        before, after = old.get(name), new.get(name)
        if before and after and _unplaced(before) == _unplaced(after):
            continue
        changes += operators.changes_of_standing(before, after, old, new)
        if before and after and _is_public(before) and not _repeats_original(before, after):
            changes += compare_versions(before, after)
    return changes


def compare_versions(old: OperatorRecord, new: OperatorRecord) -> list[Change]:
    """Return the changes between two versions of one operator."""
    return [change for module in (operators, inputs, arguments, outputs) for change in module.changes_of(old, new)]


def notes_of(changes: Iterable[Change]) -> list[Note]:
    """Return the changes with one that happened to many operators, as in a shared argument, told once."""
    notes: dict[tuple[Section, bool, str], Note] = {}
    for change in changes:
        key = (change.section, change.breaking, change.text)
        notes.setdefault(key, Note(*key, [])).operators.append(change.operator)
    return list(notes.values())


def sections_of(notes: Iterable[Note]) -> dict[str, list[Note]]:
    """Return the notes under their headings, with what breaks users first."""
    sections: dict[str, list[Note]] = {}
    for note in sorted(notes, key=lambda note: (not note.breaking, SECTIONS.index(note.section))):
        sections.setdefault("Breaking changes" if note.breaking else note.section.title(), []).append(note)
    return sections


def _unplaced(operator: OperatorRecord) -> OperatorRecord:
    """Return an operator without its line numbers, which any edit above it changes."""
    roles = ("inputs", "arguments", "outputs")
    fields = {role: tuple(replace(field, location=None) for field in getattr(operator, role)) for role in roles}
    return replace(operator, location=None, examples=(), **fields)


def _is_public(operator: OperatorRecord) -> bool:
    """Tell whether users may rely on an operator. A deprecated one that is hidden still has callers."""
    return not operator.hidden or operator.deprecated is not None


def _repeats_original(old: OperatorRecord, new: OperatorRecord) -> bool:
    return bool(old.alias_of) and old.alias_of == new.alias_of
