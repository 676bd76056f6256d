"""The layout of an operator's argument struct, which `opdex bindings` writes and the runtime fills."""

from typing import Literal, NamedTuple
from urllib.parse import quote

from .records import ArgumentRecord, OperatorRecord
from .values import ValueType

# The runtime acts on these itself.
_NOT_FOR_KERNELS = ("device", "name", "batch_size", "seed", "rng")


class Slot(NamedTuple):
    """A type as csrc/include/opdex/arguments.h has it."""

    kind: Literal["Bool", "Int", "Float", "DType", "Choice", "Text", "Array", "List", "Optional"]
    item: "Slot | None" = None
    choices: tuple[bool | int | str, ...] = ()

    @property
    def words(self) -> int:
        """Its size, in words of 8 bytes."""
        if self.kind == "Optional" and self.item:
            return 1 + self.item.words
        return {"Text": 2, "List": 2, "Array": 4}.get(self.kind, 1)

    def __str__(self) -> str:
        inner = str(self.item or "|".join(quote(str(choice)) for choice in self.choices))
        return f"{self.kind}<{inner}>" if inner else self.kind


_SCALARS = {
    "bool": Slot("Bool"),
    "int": Slot("Int"),
    "float": Slot("Float"),
    "dtype": Slot("DType"),
    "str": Slot("Text"),
    "path": Slot("Text"),
}
_NUMBERS = {_SCALARS[kind] for kind in ("bool", "int", "float")}


def _slot(type_: ValueType) -> Slot | None:
    if type_.kind in ("enum", "literal"):
        return Slot("Choice", choices=type_.choices) if type_.choices else None
    if type_.kind == "list":
        item = _slot(type_.items[0])
        return item and Slot("List", item)
    if type_.kind == "union":
        return _widest({_slot(member) for member in type_.items})
    return Slot("Array") if type_.name == "numpy.ndarray" else _SCALARS.get(type_.kind)


def _widest(members: set[Slot | None]) -> Slot | None:
    slots = {member for member in members if member}
    if slots != members:
        return None
    items = {slot.item if slot.kind == "List" and slot.item else slot for slot in slots}
    if Slot("Array") in slots:
        return Slot("Array") if items <= {*_NUMBERS, Slot("Array")} else None
    if len(items) > 1 and not items <= _NUMBERS:
        return None
    item = next(iter(items)) if len(items) == 1 else Slot("Float" if Slot("Float") in items else "Int")
    return item if items == slots else Slot("List", item)


def kernel_arguments(operator: OperatorRecord) -> list[ArgumentRecord]:
    """Return the arguments that are a kernel's business."""
    return [one for one in operator.arguments if not one.alias_of and one.name not in _NOT_FOR_KERNELS]


def slots_of(operator: OperatorRecord) -> dict[str, Slot]:
    """Return the members of an operator's struct in order. An argument that only Python can hold is not among them."""
    return {
        argument.name: slot if argument.required or argument.default is not None else Slot("Optional", slot)
        for argument in kernel_arguments(operator)
        if (slot := _slot(argument.type))
    }


def layout_of(operator: OperatorRecord) -> list[str]:
    """Return the operator's name and a word for each member. Joined with spaces, it is a struct's `kLayout`."""
    return [operator.name, *(f"{name}:{slot}" for name, slot in slots_of(operator).items())]
