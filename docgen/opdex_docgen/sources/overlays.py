"""Overlays: TOML files that add to a registry what its source cannot say itself."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import asdict, replace

from opdex.schema import ArgumentRecord, InputRecord, OperatorRecord, OutputRecord, Registry
from opdex.schema.errors import did_you_mean
from opdex.schema.fields import resolve_condition, split_dtypes
from opdex.schema.records import Axis
from opdex.schema.validation import default_fault, faults_of
from opdex.schema.values import DTYPES, ValueType

from ..calls import call_text, outputs_for, telling_calls
from .overlay_format import ArgumentEntry, Entry, InputEntry, OutputEntry, condition_of, read_overlay

_Data = TypeVar("_Data", InputRecord, OutputRecord)


class Disagreement(NamedTuple):
    """One way in which an overlay does not fit its source."""

    path: Path
    line: int
    operator: str
    field: str
    """The input, output or argument concerned; "outputs" for their number, and "" for the operator itself."""
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.operator}: {self.message}"


class _Misfit(ValueError):
    """A part of an entry that does not fit the operator."""


def apply_overlays(
    registry: Registry, paths: Sequence[Path], original: Registry | None = None
) -> tuple[Registry, list[Disagreement]]:
    """Return a registry with the parts of the overlays that fit, and what is wrong with the rest.

    They are held against `original`: the registry as its source gave it, if it has had overlays since.
    """
    original = registry if original is None else original
    result = registry.subset(operator.name for operator in registry)
    aliases = [operator for operator in registry if operator.alias_of]
    disagreements = []
    for path in paths:
        entries = read_overlay(path, registry)
        for name, entry in entries:
            if name not in registry:
                hint = did_you_mean(name, (operator.name for operator in registry))
                faults = [("", f"the source has no operator {name!r}.{hint}")]
            else:
                operator, faults = _overlaid(result[name], original[name], entry)
                result.put(operator)
                for alias in (alias.name for alias in aliases if alias.alias_of == name):
                    result.put(_overlaid(result[alias], original[alias], entry)[0])
            disagreements += [Disagreement(path, _line_of(path, name), name, *fault) for fault in faults]
    return result, disagreements


def with_shipped_overlays(original: Registry, paths: Sequence[Path]) -> Registry:
    """Apply overlays that were written for one release of a library, as far as they hold for this one."""
    registry, _ = apply_overlays(original, paths)
    for operator in registry:
        arguments = (
            now if now.type == was.type else replace(now, type=_as_documented(now.type, now))
            for was, now in zip(original[operator.name].arguments, operator.arguments, strict=True)
        )
        registry.put(replace(operator, arguments=tuple(arguments)))
    return registry


def _as_documented(type_: ValueType, argument: ArgumentRecord) -> ValueType:
    """Return a type without the choices that this release's doc never mentions, and which it therefore lacks."""
    mentioned = tuple(each for each in type_.choices if each == argument.default or str(each) in argument.doc)
    if type_.kind != "literal":
        return replace(type_, items=tuple(_as_documented(item, argument) for item in type_.items))
    return replace(type_, choices=mentioned or type_.choices)


def _line_of(path: Path, name: str) -> int:
    """Return the first line that names an operator. The TOML parser keeps no positions."""
    mention = re.compile(rf"""^\s*\[+\s*["']?{re.escape(name)}\b|["']{re.escape(name)}["']""")
    lines = path.read_text(encoding="utf-8-sig").split("\n")
    return next((number for number, line in enumerate(lines, 1) if mention.search(line)), 1)


def _overlaid(
    operator: OperatorRecord, original: OperatorRecord, entry: Entry
) -> tuple[OperatorRecord, list[tuple[str, str]]]:
    """Apply each part of an entry that fits, and return the field and message of each that does not."""
    axes = {axis.symbol: axis.doc for axis in operator.axes} | entry.axes
    operator = replace(operator, doc=entry.doc or operator.doc, axes=tuple(itertools.starmap(Axis, axes.items())))
    parts: list[tuple[Any, str, Any]] = [
        *((_with_argument, name, part) for name, part in entry.arguments.items()),
        *((_with_input, name, part) for name, part in entry.inputs.items()),
    ]
    names = {output.name for output in operator.outputs if output.name}
    if any(output.name for output in original.outputs) or all(part.name in names for part in entry.outputs):
        parts += [(_with_output, part.name, part) for part in entry.outputs]
    else:
        parts.append((_with_all_outputs, "outputs", entry.outputs))
    faults = []
    for change, field, part in parts:
        try:
            changed = change(operator, field, part)
            for fault in faults_of(changed):
                raise _Misfit(fault.message)
            if changed.outputs != operator.outputs:
                _compare_counts(changed, original)
            operator = changed
        except _Misfit as misfit:
            faults.append((field, str(misfit)))
    return operator, faults


def _index(role: str, name: str, fields: Sequence[InputRecord | OutputRecord | ArgumentRecord]) -> int:
    names = [field.name for field in fields]
    if name not in names:
        hint = did_you_mean(name, names) or f" It has {', '.join(map(repr, names)) or 'none'}."
        raise _Misfit(f"it has no {role} {name!r}.{hint}")
    return names.index(name)


def _with_argument(operator: OperatorRecord, name: str, entry: ArgumentEntry) -> OperatorRecord:
    arguments = list(operator.arguments)
    index = _index("argument", name, arguments)
    given = {key: value for key, value in asdict(entry).items() if value is not None and key != "choices"}
    argument = replace(arguments[index], **given)
    if entry.choices:
        argument = replace(argument, type=_narrowed(argument.type, entry.choices, name))
    if (entry.minimum, entry.maximum) != (None, None) and _item(argument.type).kind not in ("int", "float"):
        raise _Misfit(f"argument {name!r} is no number, so it cannot have a range.")
    if fault := default_fault(argument):
        raise _Misfit(f"argument {name!r}: {fault}")
    arguments[index] = argument
    return replace(operator, arguments=tuple(arguments))


def _item(type_: ValueType) -> ValueType:
    return type_.items[0] if type_.kind == "list" else type_


def _narrowed(type_: ValueType, choices: tuple[int | str, ...], name: str) -> ValueType:
    kinds = {type(choice).__name__ for choice in choices}
    if type_.kind == "literal" or {type_.kind} == kinds:
        return ValueType("literal", choices=choices)
    if type_.kind == "list" or any({member.kind} == kinds for member in type_.items):
        fits = (type_.kind == "list" or {member.kind} == kinds for member in type_.items)
        items = (_narrowed(each, choices, name) if fit else each for each, fit in zip(type_.items, fits, strict=True))
        return replace(type_, items=tuple(items))
    raise _Misfit(f"argument {name!r} is of type {type_.kind}, so {choices[0]!r} cannot be one of its choices.")


def _described(field: _Data, entry: InputEntry, followable: Sequence[str] = ()) -> _Data:
    given = {key: getattr(entry, key) for key in ("doc", "shape", "unit") if getattr(entry, key) is not None}
    if entry.dtype is not None:
        followed, given["dtypes"] = split_dtypes(entry.dtype)
        for word in (word for word in followed if word not in followable):
            raise _Misfit(f"{field.name!r} has an unknown dtype {word!r}.{did_you_mean(word, (*DTYPES, *followable))}")
        if isinstance(field, OutputRecord):
            given["dtype_from"] = followed
    return replace(field, **given)


def _with_input(operator: OperatorRecord, name: str, entry: InputEntry) -> OperatorRecord:
    inputs = list(operator.inputs)
    index = _index("input", name, inputs)
    inputs[index] = _described(inputs[index], entry)
    return replace(operator, inputs=tuple(inputs))


def _output(operator: OperatorRecord, output: OutputRecord, entry: OutputEntry) -> OutputRecord:
    followable = [given.name for given in operator.inputs] + [argument.name for argument in operator.arguments]
    output = replace(_described(output, entry, followable), per=entry.per or output.per)
    if entry.when is None:
        return output
    return replace(output, when=resolve_condition(condition_of(entry.when), operator.inputs, operator.arguments))


def _with_output(operator: OperatorRecord, name: str, entry: OutputEntry) -> OperatorRecord:
    outputs = list(operator.outputs)
    index = _index("output", name, outputs)
    outputs[index] = _output(operator, outputs[index], entry)
    return replace(operator, outputs=tuple(outputs))


def _with_all_outputs(operator: OperatorRecord, _: str, entries: Sequence[OutputEntry]) -> OperatorRecord:
    keyed = {output.per for output in operator.outputs if output.keyed}
    packed = {output.per for output in operator.outputs if output.packed}
    outputs = []
    for entry in entries:
        if not entry.doc:
            raise _Misfit(f"output {entry.name!r} needs a doc.")
        blank = OutputRecord(name=entry.name, doc="", keyed=entry.per in keyed, packed=entry.per in packed)
        outputs.append(_output(operator, blank, entry))
    return replace(operator, outputs=tuple(outputs))


def _compare_counts(described: OperatorRecord, original: OperatorRecord) -> None:
    """Refuse outputs whose number differs from the source's for some call."""
    if any(output.variadic or output.optional for output in original.outputs):
        return  # The source does not know the number either.
    for call in telling_calls(described, original):
        said, real = len(outputs_for(described, call)), len(outputs_for(original, call))
        if said != real:
            outputs = f"{said} output{'s' * (said != 1)} {call_text(call).replace('`', '')}"
            raise _Misfit(f"the overlay describes {outputs}, but the source has {real}.")
