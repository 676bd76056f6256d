"""When an output is there. Conditions are data, so that docs, stubs and checks can all read them."""

from collections.abc import Container, Iterator, Mapping
from typing import Any

import msgspec

from .values import Record, plain_value


class IsTrue(Record, frozen=True, tag_field="test", tag="true"):
    """A boolean argument is true."""

    argument: str


class IsGiven(Record, frozen=True, tag_field="test", tag="given"):
    """An argument without a default value is given."""

    argument: str


class Equals(Record, frozen=True, tag_field="test", tag="equals"):
    """An argument has a certain value."""

    argument: str
    value: Any

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "value", plain_value(self.value))


class HasInput(Record, frozen=True, tag_field="test", tag="input"):
    """An optional input is given."""

    input: str


class AnyOf(Record, frozen=True, tag_field="test", tag="any"):
    """At least one of several conditions holds."""

    conditions: "tuple[Condition, ...]"


class AllOf(Record, frozen=True, tag_field="test", tag="all"):
    """Each of several conditions holds."""

    conditions: "tuple[Condition, ...]"


Test = IsTrue | IsGiven | Equals | HasInput
Condition = Test | AnyOf | AllOf


def tests_of(condition: Condition | None) -> Iterator[Test]:
    """Yield the single tests that a condition is made of."""
    if isinstance(condition, AnyOf | AllOf):
        for part in condition.conditions:
            yield from tests_of(part)
    elif condition is not None:
        yield condition


def holds(condition: Condition | None, arguments: Mapping[str, Any], inputs: Container[str]) -> bool:
    """Evaluate a condition, given every argument's value (defaults included) and the names of the inputs."""
    match condition:
        case None:
            return True
        case IsTrue(argument):
            return bool(arguments.get(argument))
        case IsGiven(argument):
            return arguments.get(argument) is not None
        case Equals(argument, value):
            return bool(plain_value(arguments.get(argument)) == value)
        case HasInput(name):
            return name in inputs
        case AnyOf(parts):
            return any(holds(part, arguments, inputs) for part in parts)
        case AllOf(parts):
            return all(holds(part, arguments, inputs) for part in parts)
