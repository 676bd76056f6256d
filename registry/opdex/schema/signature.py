"""How an operator is called in each API. `help()`, the doc site and the stubs all render this model."""

from typing import Literal

import msgspec

from .records import ApiName, ArgumentRecord, InputRecord, OperatorRecord
from .wording import value_text

Role = Literal["function", "constructor", "call"]


class Keyword(msgspec.Struct, frozen=True):
    """An argument as one signature takes it."""

    argument: ArgumentRecord
    required: bool
    per_sample: bool
    """Takes a graph value or a batch here. A dynamic reader's constructor takes only a tensor."""

    @property
    def default_text(self) -> str:
        return value_text(self.argument.type, self.argument.default)


class Signature(msgspec.Struct, frozen=True):
    """One way to call an operator: positional-only inputs, then keyword-only arguments."""

    api: ApiName
    name: str
    """Relative to the API's module."""
    role: Role
    inputs: tuple[InputRecord, ...]
    keywords: tuple[Keyword, ...]


def arguments_in(operator: OperatorRecord, api: ApiName) -> tuple[ArgumentRecord, ...]:
    """Return the arguments that an API has."""
    return tuple(argument for argument in operator.arguments if not argument.apis or api in argument.apis)


def signatures_of(operator: OperatorRecord, api: ApiName) -> tuple[Signature, ...]:
    """Return a function's signature, a class's two (constructor and call), or none if the API lacks the operator."""
    binding = operator.binding(api)
    if binding is None:
        return ()
    arguments = arguments_in(operator, api)
    if not binding.is_class:
        keywords = tuple(Keyword(argument, argument.required, argument.tensor) for argument in arguments)
        return (Signature(api, binding.name, "function", operator.inputs, keywords),)
    # A tensor argument may come with either the constructor or the call, so neither can demand it.
    constructor = tuple(
        Keyword(argument, argument.required and not argument.tensor, argument.tensor and api != "dynamic")
        for argument in arguments
        if argument.name != "batch_size"
    )
    per_call = "batch_size" if api == "dynamic" else "name"
    call = tuple(
        Keyword(argument, False, argument.tensor)
        for argument in arguments
        if argument.tensor or argument.name == per_call
    )
    return (
        Signature(api, binding.name, "constructor", (), constructor),
        Signature(api, binding.name, "call", operator.inputs, call),
    )
