"""Finding a DALI operator's outputs. A schema only counts them, so it is asked once for each change to a call."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace
from nvidia.dali import backend, types

from opdex.schema import ArgumentRecord, OperatorRecord, OutputRecord
from opdex.schema.conditions import AllOf, AnyOf, Condition, Equals, HasInput, IsGiven, IsTrue, tests_of
from opdex.schema.values import ValueType

_PLACEHOLDERS: dict[str, Any] = {"bool": False, "int": 1, "float": 1.0, "str": "x"}
_QUOTED_WORD = re.compile(r"""["'](\w+)["']""")
_SMALL_NUMBER = re.compile(r"(?<![\w.])\d(?![\w.])")
_UNNAMED = OutputRecord(name="", doc="")


class _Call(NamedTuple):
    schema: Any
    arguments: Mapping[str, Any]
    input_count: int

    def changed(self, arguments: Mapping[str, Any]) -> "_Call":
        return self._replace(arguments={**self.arguments, **arguments})

    def outputs(self, arguments: Mapping[str, Any] = {}) -> int | None:
        """Return how many outputs DALI gives the call with some arguments changed, or None if it refuses."""
        spec = backend.OpSpec(self.schema.Name())
        for index in range(self.input_count):
            spec.AddInput(f"input_{index}", "cpu")
        try:
            for name, value in {"device": "cpu", **self.arguments, **arguments}.items():
                is_text = isinstance(value, bool) and self.schema.GetArgumentType(name) == types.STRING
                spec.AddArg(name, str(value) if is_text else value)
            return int(self.schema.CalculateOutputs(spec) + self.schema.CalculateAdditionalOutputs(spec))
        except (RuntimeError, ValueError, LookupError, TypeError):
            return None

    def gain(self, arguments: Mapping[str, Any]) -> int:
        changed = self.outputs(arguments)
        return 0 if changed is None else changed - (self.outputs() or 0)


class _Switch(NamedTuple):
    """A condition that adds outputs, and arguments that meet it."""

    when: Condition
    arguments: Mapping[str, Any]
    gain: int


def with_probed_outputs(operator: OperatorRecord, schema: Any) -> OperatorRecord:
    """Return the operator with unnamed outputs that are there under the same conditions as DALI's."""
    settable = [each for each in operator.arguments if _placeholder(each.type) is not None and not each.alias_of]
    call = _Call(
        schema, {each.name: _placeholder(each.type) for each in settable if each.required}, schema.MinNumInput()
    )
    if call.outputs() is None:
        return replace(operator, outputs=(replace(_UNNAMED, variadic=True),))
    repeats = {each.name: times for each in settable if (times := _repeats(call, each))}
    others = [each for each in settable if each.name not in repeats]
    # From the call with the fewest outputs, every other call only adds some.
    for argument in others:
        fewest = min(_choices(argument), key=lambda value: call.gain({argument.name: value}), default=None)
        if fewest is not None and call.gain({argument.name: fewest}) < 0:
            call = call.changed({argument.name: fewest})
    values = {each.name: each.default for each in settable} | dict(call.arguments)
    always = (call.outputs() or 0) - sum(times * _length(values[name]) for name, times in repeats.items())
    outputs = [_UNNAMED] * always
    outputs += [replace(_UNNAMED, per=name) for name, times in repeats.items() for _ in range(times)]
    outputs += [replace(_UNNAMED, when=when) for when in _input_conditions(call, operator)]
    outputs += [replace(_UNNAMED, when=each.when) for each in _switches(call, others) for _ in range(each.gain)]
    return replace(operator, outputs=tuple(outputs), arguments=_without_empty_defaults(operator, outputs))


def _placeholder(type_: ValueType) -> Any:
    if type_.kind == "list":
        item = _placeholder(type_.items[0])
        return None if item is None else [item]
    if type_.kind == "union":
        return _placeholder(type_.items[0])
    if type_.kind == "enum":
        return getattr(getattr(types, type_.name.rpartition(".")[2]), str(type_.choices[0]))
    return _PLACEHOLDERS.get(type_.kind)


def _length(value: object) -> int:
    return len(value) if isinstance(value, list | tuple) else value if isinstance(value, int) else 1


def _repeats(call: _Call, argument: ArgumentRecord) -> int:
    """Return how many outputs each item of a list, or each unit of an integer, adds."""
    if argument.type.kind not in ("int", "list"):
        return 0
    one, two, three = (call.outputs({argument.name: _placeholder(argument.type) * times}) or 0 for times in (1, 2, 3))
    return max(two - one, 0) if two - one == three - two else 0


def _choices(argument: ArgumentRecord) -> list[Any]:
    """Return the values that may select among outputs: the default, and those that the doc mentions."""
    mentioned: dict[str, list[Any]] = {
        "bool": [False, True],
        "int": [int(number) for number in _SMALL_NUMBER.findall(argument.doc)],
        "str": _QUOTED_WORD.findall(argument.doc),
    }
    members = argument.type.items if argument.type.kind == "union" else (argument.type,)
    values = [value for member in members for value in mentioned.get(member.kind, ())]
    return list(dict.fromkeys([argument.default, *values] if values and argument.default is not None else values))


def _input_conditions(call: _Call, operator: OperatorRecord) -> Iterator[Condition]:
    optional = [given for given in operator.inputs if given.optional]
    counts = [call._replace(input_count=call.input_count + extra).outputs() or 0 for extra in range(len(optional) + 1)]
    for given, (without, with_it) in zip(optional, itertools.pairwise(counts), strict=True):
        yield from [HasInput(given.name)] * (with_it - without)


def _switches(call: _Call, arguments: Sequence[ArgumentRecord]) -> Iterator[_Switch]:
    """Yield what adds outputs to a call, and then what adds more only on top of that."""
    found = [switch for argument in arguments for switch in _single_switches(call, argument)]
    idle = [each for each in arguments if not any(each.name in switch.arguments for switch in found)]
    if found:
        found += _paired_switches(call, idle)
    for group in _overlapping(call, found):
        yield group[0]._replace(when=_any_of([switch.when for switch in group]))
        further: dict[Condition, list[tuple[_Switch, _Switch]]] = {}
        for switch in group:
            for more in _switches(call.changed(switch.arguments), [x for x in idle if x.name not in switch.arguments]):
                further.setdefault(more.when, []).append((_needed_part(call, switch, more), more))
        for when, steps in further.items():
            first, more = steps[0]
            both = AllOf((_any_of([switch.when for switch, _ in steps]), when))
            yield _Switch(both, {**first.arguments, **more.arguments}, more.gain)


def _needed_part(call: _Call, switch: _Switch, more: _Switch) -> _Switch:
    """Return the one of a pair of arguments that is enough for `more` to add its outputs, or the whole switch."""
    for name, value in switch.arguments.items():
        if len(switch.arguments) > 1 and call.changed({name: value}).gain(more.arguments) == more.gain:
            return _Switch(IsGiven(name), {name: value}, 0)
    return switch


def _is_unset(argument: ArgumentRecord) -> bool:
    return not argument.required and argument.default in (None, "", ())


def _single_switches(call: _Call, argument: ArgumentRecord) -> Iterator[_Switch]:
    name = argument.name
    gains = {value: call.gain({name: value}) for value in _choices(argument)}
    given = {name: _placeholder(argument.type)}
    if _is_unset(argument) and (gain := call.gain(given)) > 0 and set(gains.values()) <= {gain}:
        yield _Switch(IsGiven(name), given, gain)
        return
    for lower, level in itertools.pairwise(sorted({0, *(gain for gain in gains.values() if gain > 0)})):
        values = [value for value, gain in gains.items() if gain >= level]
        tests: list[Condition] = [
            IsTrue(name) if argument.type.kind == "bool" and v else Equals(name, v) for v in values
        ]
        yield _Switch(_any_of(tests), {name: min(values, key=gains.__getitem__)}, level - lower)


def _paired_switches(call: _Call, idle: Sequence[ArgumentRecord]) -> Iterator[_Switch]:
    """Yield the pairs of arguments that add outputs only when both are given."""
    for pair in itertools.combinations(filter(_is_unset, idle), 2):
        given = {argument.name: _placeholder(argument.type) for argument in pair}
        if (gain := call.gain(given)) > 0:
            yield _Switch(AllOf(tuple(map(IsGiven, given))), given, gain)


def _overlapping(call: _Call, switches: Sequence[_Switch]) -> list[list[_Switch]]:
    """Group the switches that bring the same outputs: together they add no more than each does alone."""
    groups: list[list[_Switch]] = []
    for switch in switches:
        same = next((group for group in groups if _overlap(call, group[0], switch)), None)
        if same is None:
            groups.append([switch])
        else:
            same.append(switch)
    return groups


def _overlap(call: _Call, first: _Switch, second: _Switch) -> bool:
    is_apart = first.arguments.keys().isdisjoint(second.arguments)
    return is_apart and call.gain({**first.arguments, **second.arguments}) == first.gain == second.gain


def _any_of(conditions: Sequence[Condition]) -> Condition:
    return conditions[0] if len(conditions) == 1 else AnyOf(tuple(conditions))


def _without_empty_defaults(operator: OperatorRecord, outputs: list[OutputRecord]) -> tuple[ArgumentRecord, ...]:
    """Drop an empty default that stands for "not given", or the outputs that need it given would always be there."""
    names = {test.argument for output in outputs for test in tests_of(output.when) if isinstance(test, IsGiven)}
    return tuple(replace(each, default=None) if each.name in names else each for each in operator.arguments)
