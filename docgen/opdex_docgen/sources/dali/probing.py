"""Finding a DALI operator's outputs. A schema only counts them, so it is asked once for each change to a call."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace
from nvidia.dali import backend, types

from opdex.schema import ArgumentRecord, OperatorRecord, OutputRecord
from opdex.schema.conditions import AnyOf, Condition, Equals, HasInput, IsGiven, IsTrue, tests_of
from opdex.schema.values import ValueType

Counter = Callable[[Mapping[str, Any], int], int | None]

_PLACEHOLDERS: dict[str, Any] = {"bool": False, "int": 1, "float": 1.0, "str": "x"}
_QUOTED_WORD = re.compile(r"""["'`](\w+)["'`]""")
_SMALL_NUMBER = re.compile(r"(?<![\w.])\d(?![\w.])")
_UNNAMED = OutputRecord(name="", doc="")


def count_outputs(schema: Any, arguments: Mapping[str, Any], input_count: int) -> int | None:
    """Return how many outputs DALI gives a call, or None if it refuses the call."""
    spec = backend.OpSpec(schema.Name())
    spec.AddArg("device", "cpu")
    for index in range(input_count):
        spec.AddInput(f"input_{index}", "cpu")
    with contextlib.suppress(RuntimeError, ValueError, LookupError, TypeError):
        for name, value in arguments.items():
            spec.AddArg(name, value)
        return int(schema.CalculateOutputs(spec) + schema.CalculateAdditionalOutputs(spec))
    return None


def with_probed_outputs(operator: OperatorRecord, schema: Any) -> OperatorRecord:
    """Return the operator with unnamed outputs that are there under the same conditions as DALI's."""
    settable = [argument for argument in operator.arguments if _placeholder(argument.type) is not None]
    required = {argument.name: _placeholder(argument.type) for argument in settable if argument.required}

    def count(changes: Mapping[str, Any], extra_inputs: int = 0) -> int | None:
        return count_outputs(schema, required | dict(changes), schema.MinNumInput() + extra_inputs)

    base = count({})
    if base is None:
        return replace(operator, outputs=(replace(_UNNAMED, variadic=True),))
    outputs = list(_input_outputs(operator, count))
    switches: dict[Condition, tuple[dict[str, Any], int]] = {}
    for argument in settable:
        if argument.alias_of:
            continue
        if repeats := _repeats(argument, count):
            outputs += [replace(_UNNAMED, per=argument.name)] * repeats
            base -= repeats * _length(required.get(argument.name, argument.default))
            continue
        counts = {value: n for value in _candidates(argument) if (n := count({argument.name: value})) is not None}
        if argument.type.kind == "list" or len({*counts.values(), count({})}) == 1:
            counts = {}
        usual = count({}) or 0
        given = count({argument.name: _placeholder(argument.type)}) or 0
        if argument.default in (None, "", ()) and given > usual and set(counts.values()) <= {given}:
            switches[IsGiven(argument.name)] = ({argument.name: _placeholder(argument.type)}, given - usual)
        elif counts:
            least = min(usual, *counts.values())
            base -= usual - least
            for level in range(least + 1, max(usual, *counts.values()) + 1):
                values = [value for value, n in counts.items() if n >= level]
                when = _either([IsTrue(argument.name) if v is True else Equals(argument.name, v) for v in values])
                if usual == least and len(counts) == 2:
                    switches[when] = ({argument.name: values[0]}, level - least)
                else:
                    outputs.append(replace(_UNNAMED, when=when))
    outputs = [*[_UNNAMED] * base, *outputs, *_switched_outputs(switches, count)]
    return replace(operator, outputs=tuple(outputs), arguments=_without_empty_defaults(operator, outputs))


def _placeholder(type_: ValueType) -> Any:
    if type_.kind == "list":
        item = _placeholder(type_.items[0])
        return None if item is None else [item]
    if type_.kind == "enum":
        return getattr(getattr(types, type_.name.rpartition(".")[2]), str(type_.choices[0]))
    return _PLACEHOLDERS.get(type_.kind)


def _length(value: object) -> int:
    return len(value) if isinstance(value, list | tuple) else value if isinstance(value, int) else 1


def _repeats(argument: ArgumentRecord, count: Callable[..., int | None]) -> int:
    """Return how many outputs each item of a list, or each unit of an integer, adds."""
    if argument.type.kind not in ("int", "list"):
        return 0
    counts = [count({argument.name: _placeholder(argument.type) * times}) or 0 for times in (1, 2, 3)]
    return max(counts[1] - counts[0], 0) if counts[1] - counts[0] == counts[2] - counts[1] else 0


def _candidates(argument: ArgumentRecord) -> list[Any]:
    """Return the values that may select among outputs: the default, and those that the doc mentions."""
    mentioned: dict[str, list[Any]] = {
        "bool": [False, True],
        "int": [int(number) for number in _SMALL_NUMBER.findall(argument.doc)],
        "str": _QUOTED_WORD.findall(argument.doc),
    }
    if argument.type.kind not in mentioned:
        return []
    default = [] if argument.default in (None, "") else [argument.default]
    return list(dict.fromkeys(default + mentioned[argument.type.kind]))


def _either(conditions: list[Condition]) -> Condition:
    return conditions[0] if len(conditions) == 1 else AnyOf(tuple(conditions))


def _input_outputs(operator: OperatorRecord, count: Callable[..., int | None]) -> Iterator[OutputRecord]:
    optional = [given for given in operator.inputs if given.optional]
    counts = [count({}, extra) or 0 for extra in range(len(optional) + 1)]
    for given, (without, with_it) in zip(optional, itertools.pairwise(counts), strict=True):
        yield from [replace(_UNNAMED, when=HasInput(given.name))] * (with_it - without)


def _switched_outputs(
    switches: Mapping[Condition, tuple[dict[str, Any], int]], count: Callable[..., int | None]
) -> Iterator[OutputRecord]:
    """Yield the outputs that switches add. Two switches that add no more together than apart share theirs."""
    groups: list[list[Condition]] = []
    for when, (change, _) in switches.items():
        for group in groups:
            other = switches[group[0]][0]
            if count(change | other) == count(change) == count(other):
                group.append(when)
                break
        else:
            groups.append([when])
    for group in groups:
        yield from [replace(_UNNAMED, when=_either(group))] * switches[group[0]][1]


def _without_empty_defaults(operator: OperatorRecord, outputs: list[OutputRecord]) -> tuple[ArgumentRecord, ...]:
    """Drop an empty default that stands for "not given", or the outputs that need it given would always be there."""
    names = {test.argument for output in outputs for test in tests_of(output.when) if isinstance(test, IsGiven)}
    return tuple(replace(each, default=None) if each.name in names else each for each in operator.arguments)
