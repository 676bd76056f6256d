"""Reading an overlay file into entries, one for each operator that it speaks of."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec

from opdex.schema import OpdexError, Registry
from opdex.schema.conditions import AllOf, AnyOf, Condition, Equals, IsGiven
from opdex.schema.errors import did_you_mean

from ..settings import read_toml

_Scalar = bool | int | float | str
_NotEmpty = msgspec.Meta(min_length=1)


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of an overlay. A misspelt key is an error."""


class When(_Table, frozen=True):
    """A condition that is more than one name."""

    argument: str = ""
    equals: _Scalar | Annotated[tuple[_Scalar, ...], _NotEmpty] | None = None
    any: "tuple[str | When, ...]" = ()
    all: "tuple[str | When, ...]" = ()

    def __post_init__(self) -> None:
        forms = (bool(self.argument), bool(self.any), bool(self.all))
        if sum(forms) != 1 or bool(self.argument) != (self.equals is not None):
            raise ValueError("A condition is a name, {argument = ..., equals = ...}, {any = [...]} or {all = [...]}")


class InputEntry(_Table, frozen=True):
    doc: str | None = None
    dtype: str | tuple[str, ...] | None = None
    shape: str | None = None
    unit: str | None = None


class OutputEntry(InputEntry, frozen=True):
    name: str = ""
    when: str | When | None = None
    per: str = ""


class ArgumentEntry(_Table, frozen=True):
    doc: str | None = None
    unit: str | None = None
    choices: Annotated[tuple[int | str, ...], _NotEmpty] | None = None
    minimum: int | float | None = None
    maximum: int | float | None = None


class Entry(_Table, frozen=True):
    """What an overlay says of one operator, and of those listed under `also`."""

    also: tuple[str, ...] = ()
    doc: str = ""
    axes: dict[str, str] = {}
    inputs: dict[str, InputEntry] = {}
    outputs: tuple[OutputEntry, ...] = ()
    arguments: dict[str, ArgumentEntry] = {}


def condition_of(when: str | When) -> Condition:
    """Return a condition whose bare names are yet to be resolved against an operator."""
    if isinstance(when, str):
        return IsGiven(when)
    if isinstance(when.equals, tuple):
        return AnyOf(tuple(Equals(when.argument, value) for value in when.equals))
    if when.argument:
        return Equals(when.argument, when.equals)
    return AnyOf(tuple(map(condition_of, when.any))) if when.any else AllOf(tuple(map(condition_of, when.all)))


def read_overlay(path: Path, registry: Registry) -> list[tuple[str, Entry]]:
    """Return an overlay's entries by operator name, in the order of the file."""
    entries = []
    for name, table in _operator_tables(read_toml(path), "", registry):
        try:
            entry = msgspec.convert(table, Entry)
        except msgspec.ValidationError as error:
            raise OpdexError(f"{path}: [{name}]: {_explained(error)}") from error
        entries += [(each, entry) for each in (name, *entry.also)]
    return entries


def _operator_tables(table: dict[str, Any], prefix: str, registry: Registry) -> Iterator[tuple[str, Any]]:
    """Yield each operator's table. TOML nests `[readers.coco]` in a table `readers`, which is only a module."""
    for key, value in table.items():
        name = prefix + key
        holds_tables = isinstance(value, dict) and value and all(isinstance(item, dict) for item in value.values())
        if holds_tables and name not in registry and _is_module(name, value, registry):
            yield from _operator_tables(value, f"{name}.", registry)
        else:
            yield name, value


def _is_module(name: str, table: dict[str, Any], registry: Registry) -> bool:
    # The key `inputs` does not prove an operator: DALI has a module experimental.inputs.
    return table.keys().isdisjoint(Entry.__struct_fields__) or any(
        operator.name.startswith(f"{name}.") for operator in registry
    )


def _explained(error: msgspec.ValidationError) -> str:
    message = str(error).replace("`$.", "`")
    if "unknown field" not in message:
        return f"{message}."
    keys = (key for table in (Entry, OutputEntry, ArgumentEntry, When) for key in table.__struct_fields__)
    word = message.split("`")[1]
    return f"{message}.{did_you_mean(word, (key for key in keys if key != word))}"
