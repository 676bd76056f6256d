"""Calls like an example's, but with other arguments: conditions on and off, other counts, dtypes and choices."""

import contextlib
import enum
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from opdex.runtime import Batch
from opdex.schema import ArgumentRecord, OperatorRecord
from opdex.schema.conditions import Condition, Equals, HasInput, IsGiven, IsTrue, Test, holds, tests_of
from opdex.schema.values import ValueType

from .extents import stand_ins
from .trial import Trial

MAX_CANDIDATES = 16
MAX_TESTS_AT_ONCE = 5


class Switches:
    """Changes the calls of one operator. Where it needs a value, it prefers one that some example gives."""

    def __init__(self, record: OperatorRecord, defaults: Mapping[str, Any], examples: Sequence[Trial]) -> None:
        self._record = record
        self._defaults = defaults
        self._examples = examples

    def holds(self, condition: Condition, trial: Trial) -> bool:
        inputs = [given.name for given in trial.declared_inputs(self._record)]
        return holds(condition, {**self._defaults, **trial.arguments}, inputs)

    def settings_of(self, condition: Condition) -> Iterator[Iterator[Trial]]:
        """For each way to set a condition's tests, yield the calls that might do it. One that runs is enough."""
        tests = list(dict.fromkeys(tests_of(condition)))
        for states in _combinations(len(tests)):
            wanted = list(zip(tests, states, strict=True))
            candidates = (trial for example in self._nearest(wanted) for trial in self._set_all(example, wanted))
            fitting = (trial for trial in candidates if all(self.holds(test, trial) == on for test, on in wanted))
            yield itertools.islice(fitting, MAX_CANDIDATES)

    def _nearest(self, wanted: Sequence[tuple[Test, bool]]) -> list[Trial]:
        return sorted(self._examples, key=lambda trial: sum(self.holds(test, trial) != state for test, state in wanted))

    def _set_all(self, trial: Trial, wanted: Sequence[tuple[Test, bool]]) -> Iterator[Trial]:
        if not wanted:
            yield trial
            return
        test, state = wanted[0]
        for changed in [trial] if self.holds(test, trial) == state else self._set(trial, test, state):
            yield from self._set_all(changed, wanted[1:])

    def _set(self, trial: Trial, test: Test, state: bool) -> Iterator[Trial]:
        match test:
            case IsTrue(name):
                yield from self._with_each(trial, name, [state])
            case IsGiven(name):
                yield from self._with_each(trial, name, self._values(name) if state else [None])
            case Equals(name, value):
                yield from self._with_each(
                    trial, name, [self._live(name, value)] if state else [None, *self._values(name)]
                )
            case HasInput(name):
                position = [given.name for given in self._record.inputs].index(name)
                yield from (
                    self._with_inputs_to(trial, position + 1)
                    if state
                    else [trial.with_inputs(trial.inputs[:position], f"no {name}")]
                )

    def _with_inputs_to(self, trial: Trial, count: int) -> Iterator[Trial]:
        position = len(trial.inputs)
        if position >= count:
            yield trial
            return
        declared = self._record.inputs[position]
        seen = [example.inputs[position] for example in self._examples if len(example.inputs) > position]
        for batch in stand_ins(self._record, trial, declared, seen):
            yield from self._with_inputs_to(trial.with_inputs((*trial.inputs, batch), f"{declared.name} given"), count)

    def _with_each(self, trial: Trial, name: str, values: Iterable[Any]) -> Iterator[Trial]:
        for value in values:
            if isinstance(value, Batch) and len(value) != trial.size:
                value = value.take([0] * trial.size)
            with contextlib.suppress(TypeError, ValueError):  # A made-up value may be out of range.
                yield trial.with_argument(self._record, name, value)

    def _live(self, name: str, plain: Any) -> Any:
        """Return the Python value behind a record's plain one, which has an enum member's name."""
        known = (self._defaults.get(name), *(example.arguments.get(name) for example in self._examples))
        kind = next((type(value) for value in known if isinstance(value, enum.Enum)), None)
        return kind.__members__.get(plain, plain) if kind and isinstance(plain, str) else plain

    def _values(self, name: str) -> list[Any]:
        argument = self._record.argument(name)
        assert argument is not None
        given = [example.arguments[name] for example in self._examples if name in example.arguments]
        return [*given, *(self._live(name, value) for value in _made_up(argument, argument.type))]

    def recounted(self, trial: Trial) -> Iterator[Trial]:
        """Yield the call with one repeat more, and one fewer, of each repeated output."""
        for name in dict.fromkeys(output.per for output in self._record.outputs if output.per):
            value = trial.arguments.get(name, self._defaults.get(name))
            if isinstance(value, list | tuple) and value:
                yield from self._with_each(trial, name, filter(None, ([*value, value[0]], value[:-1])))
            else:
                yield from self._with_each(trial, name, (value + 1, value - 1) if isinstance(value, int) else (2,))

    def other_options(self, trial: Trial) -> Iterator[Trial]:
        """Yield the call with one option changed: a dtype that an output follows, a flag or a choice."""
        followed = {name for output in self._record.outputs for name in output.dtype_from}
        # Nothing says what a flag does to the files that a call names, so those calls keep theirs.
        names_files = self._record.kind == "reader" or any(
            isinstance(value, os.PathLike) or (isinstance(value, str) and os.path.exists(value))
            for value in trial.arguments.values()
        )
        for argument in self._record.arguments:
            if argument.name == "device" or argument.alias_of:
                continue
            if argument.name in followed:
                yield from self._with_each(trial, argument.name, [None, *_made_up(argument, argument.type)])
            elif argument.type.kind in ("bool", "literal", "enum") and not names_files:
                current = trial.arguments.get(argument.name, self._defaults.get(argument.name))
                values = (self._live(argument.name, value) for value in _made_up(argument, argument.type))
                yield from self._with_each(trial, argument.name, (value for value in values if value is not current))


def _combinations(count: int) -> Iterable[tuple[bool, ...]]:
    """Return every way to set some tests or, if they are many, the ways in which at most one differs from the rest."""
    if count <= MAX_TESTS_AT_ONCE:
        return itertools.product((True, False), repeat=count)
    return (
        tuple(rest ^ (index == odd) for index in range(count)) for rest in (True, False) for odd in range(-1, count)
    )


def _made_up(argument: ArgumentRecord, type_: ValueType) -> list[Any]:
    """Return a few values of a type."""
    match type_.kind:
        case "bool":
            return [True, False]
        case "literal" | "enum":
            return list(type_.choices[:MAX_CANDIDATES])
        case "dtype":
            return [np.dtype(name) for name in ("float32", "int32", "uint8")]
        case "int" | "float":
            return [value for value in (1, 2, 0, argument.minimum, argument.maximum) if value is not None]
        case "list":
            return [[value] * count for count in (1, 2) for value in _made_up(argument, type_.items[0])[:2]]
        case "union":
            return [value for member in type_.items for value in _made_up(argument, member)]
    return []
