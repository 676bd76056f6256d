"""The frozen records that every source produces and every generator reads."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from .conditions import Condition, holds
from .values import Record, ValueType, plain_value

Device = Literal["cpu", "gpu", "mixed"]
DEVICES: tuple[Device, ...] = ("cpu", "gpu", "mixed")
ApiName = Literal["fn", "ops", "dynamic"]
OperatorKind = Literal["stateless", "random", "reader"]


class Location(Record, frozen=True):
    """Where something is declared. `file` is relative to its import root, so exports agree across machines."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Deprecated(Record, frozen=True):
    """Since which version something is deprecated, what replaces it, and why."""

    version: str = ""
    replacement: str = ""
    reason: str = ""


class Axis(Record, frozen=True):
    """A shape symbol and its meaning."""

    symbol: str
    doc: str


class Example(Record, frozen=True):
    """A doctest, with the sentence that introduces it."""

    code: str
    caption: str = ""
    line: int = 0


class Revision(Record, frozen=True):
    """One step in an operator's history."""

    version: str
    doc: str = ""
    deprecated: bool = False


class TypeVariable(Record, frozen=True):
    """A name for one element type that several inputs and outputs share, with the types that it may stand for."""

    name: str
    doc: str
    dtypes: tuple[str, ...]


class InputRecord(Record, frozen=True, kw_only=True):
    """A positional input."""

    name: str
    doc: str
    dtypes: tuple[str, ...] = ()
    """The element types that it takes; empty for any."""
    type_name: str = ""
    """What a foreign source calls its type: one of the operator's type variables, or words."""
    shape: str | None = None
    """The shape of one sample: "" for a scalar, None if not stated."""
    unit: str = ""
    optional: bool = False
    variadic: bool = False
    """Stands for one or more inputs, or for any number if it is also optional."""
    on_cpu: bool = False
    """Stays in host memory even when the operator runs on the GPU."""
    text: bool = False
    """Holds text, such as a file's name, so a string or a path will do as a constant."""
    location: Location | None = None


class OutputRecord(Record, frozen=True, kw_only=True):
    """An output. Its name is "" if it has none."""

    name: str
    doc: str
    dtype_from: tuple[str, ...] = ()
    """Arguments and inputs whose dtype it follows: the first that is given decides."""
    dtypes: tuple[str, ...] = ()
    """The element types that it can have where `dtype_from` does not decide."""
    type_name: str = ""
    shape: str | None = None
    unit: str = ""
    when: Condition | None = None
    per: str = ""
    """The argument that repeats it: once for each item of a list, or as often as an integer says."""
    variadic: bool = False
    """Repeated a number of times that the arguments do not tell."""
    optional: bool = False
    """There only if the caller asks for it, as a graph node does by naming it."""
    keyed: bool = False
    """The repeats come as one dict, under the keys of the `per` argument."""
    packed: bool = False
    """In a graph, a call that gives the `per` argument returns a tuple, even of one output."""
    location: Location | None = None


class ArgumentRecord(Record, frozen=True, kw_only=True):
    """A keyword argument."""

    name: str
    doc: str
    type: ValueType = ValueType("object")
    required: bool = False
    default: Any = None
    unit: str = ""
    minimum: int | float | None = None
    maximum: int | float | None = None
    tensor: bool = False
    """May differ from sample to sample."""
    per_frame: bool = False
    """May also differ from frame to frame of a sequence."""
    positional: bool = False
    """May be given by position too. Only an operator without inputs has such arguments."""
    group: str = ""
    """The title of the shared group that it comes from; "" for the operator's own."""
    apis: tuple[ApiName, ...] = ()
    """The only APIs that have it; empty for all."""
    alias_of: str = ""
    deprecated: Deprecated | None = None
    location: Location | None = None

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "default", plain_value(self.default))


class Binding(Record, frozen=True):
    """An operator's name in one API, relative to the API's module: `readers.COCO`."""

    api: ApiName
    name: str
    is_class: bool = False


class OperatorRecord(Record, frozen=True, kw_only=True):
    """All that is known of one operator. An alias is a full record too, with `alias_of` set."""

    name: str
    doc: str
    devices: tuple[Device, ...]
    inputs: tuple[InputRecord, ...]
    outputs: tuple[OutputRecord, ...]
    arguments: tuple[ArgumentRecord, ...]
    deprecated: Deprecated | None
    hidden: bool
    kind: OperatorKind = "stateless"
    markup: Literal["rst", "markdown"] = "rst"
    """The language of every doc in this record. In "rst", single backticks mark the name of a field."""
    since: str = ""
    alias_of: str = ""
    sequences: bool = False
    volumetric: bool = False
    axes: tuple[Axis, ...] = ()
    type_variables: tuple[TypeVariable, ...] = ()
    examples: tuple[Example, ...] = ()
    history: tuple[Revision, ...] = ()
    bindings: tuple[Binding, ...] = ()
    location: Location | None = None

    @property
    def module(self) -> str:
        """The dotted module that holds the operator; "" at the top."""
        return self.name.rpartition(".")[0]

    def argument(self, name: str) -> ArgumentRecord | None:
        return next((argument for argument in self.arguments if argument.name == name), None)

    def binding(self, api: ApiName) -> Binding | None:
        return next((binding for binding in self.bindings if binding.api == api), None)


class StandIn(Record, frozen=True):
    """A further type that an API takes, by its dotted name."""

    where: str
    """The kind or class name of an argument's type, "numbers" for a list of those, a device, or "device" for any."""
    type: str


class Api(Record, frozen=True):
    """One of a library's Python APIs, with the dotted names of the types that its operators exchange."""

    name: ApiName
    module: str
    value: str
    """The type of a graph value or, in dynamic mode, of a tensor."""
    batch: str = ""
    reader: str = ""
    """The base of its reader classes, which is generic in what an epoch yields by sample and by batch."""
    input_sets: bool = False
    """A list of values in place of an input applies the operator to each."""
    stand_ins: tuple[StandIn, ...] = ()


class ModuleOutline(Record, frozen=True):
    """A module whose members, other than operators, the type stubs describe too."""

    name: str
    amendments: str = ""
    """Stub code for what the module's source does not say. It replaces definitions of the same names."""


class Library(Record, frozen=True, kw_only=True):
    """What holds for a registry as a whole."""

    name: str = ""
    version: str = ""
    apis: tuple[Api, ...] = ()
    runs_on_opdex: bool = False
    source_url: str = ""
    """Where a location can be read on the web, with `{file}` and `{line}` to fill in."""
    outlines: tuple[ModuleOutline, ...] = ()

    def api(self, name: ApiName) -> Api | None:
        return next((api for api in self.apis if api.name == name), None)


def outputs_of(operator: OperatorRecord, arguments: Mapping[str, Any], input_count: int) -> tuple[OutputRecord, ...]:
    """Return one record for each output of a call, given every argument's value (defaults included)."""
    inputs = [given.name for given in operator.inputs[:input_count]]
    outputs: list[OutputRecord] = []
    for output in operator.outputs:
        if holds(output.when, arguments, inputs):
            outputs += [output] * (_repeats(arguments.get(output.per)) if output.per else 1)
    return tuple(outputs)


def _repeats(value: object) -> int:
    if isinstance(value, list | tuple | dict):
        return len(value)
    return value if isinstance(value, int) else 1
