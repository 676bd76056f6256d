"""Whether one type or shape allows all that another does."""

from collections.abc import Iterator

from opdex.schema.shapes import KNOWN_AXES, parse_shape, readings
from opdex.schema.values import ValueType, admits

_ANY_EXTENT = "*"


def type_covers(wide: ValueType, narrow: ValueType) -> bool:
    """Tell whether every value of `narrow` is also one of `wide`."""
    if wide == narrow or wide == ValueType("object"):
        return True
    if narrow.kind == "union":
        return all(type_covers(wide, member) for member in narrow.items)
    if narrow.kind == "literal":
        return all(admits(wide, choice) for choice in narrow.choices)
    match wide.kind:
        case "union":
            return any(type_covers(member, narrow) for member in wide.items)
        case "list":
            return type_covers(wide.items[0], narrow.items[0] if narrow.kind == "list" else narrow)
        case "enum":
            return _class_name(wide) == _class_name(narrow) and set(narrow.choices) <= set(wide.choices)
        case "object":
            return narrow.kind == "object" and _class_name(wide) == _class_name(narrow)
        case "literal":
            return narrow.kind == "bool" and {False, True} <= {each for each in wide.choices if type(each) is bool}
    return (wide.kind, narrow.kind) in (("float", "int"), ("path", "str"))


def _class_name(type_: ValueType) -> str:
    # The module is left out, because two versions of one file are seldom loaded under one name.
    return type_.name.rpartition(".")[2]


def shape_covers(wide: str, narrow: str) -> bool:
    """Tell whether every sample of shape `narrow` also has shape `wide`. A symbol of one's own is only a word."""
    if wide == narrow:
        return True
    # One axis more than either spells out tells an open shape from a closed one.
    longest = max(len(pattern) for shape in (wide, narrow) for pattern in parse_shape(shape))
    for ndim in range(longest + 2):
        allowed = set(_layouts(wide, ndim))
        for layout in _layouts(narrow, ndim):
            if not any(all(map(_axis_covers, each, layout)) for each in allowed):
                return False
    return True


def _axis_covers(wide: str, narrow: str) -> bool:
    return wide in (narrow, _ANY_EXTENT) or (wide in KNOWN_AXES and narrow.isdigit())


def _layouts(shape: str, ndim: int) -> Iterator[tuple[str, ...]]:
    for symbols in readings(shape, ndim):
        axes = (symbol.rstrip("'") for symbol in symbols)
        yield tuple(axis if axis in KNOWN_AXES or axis.isdigit() else _ANY_EXTENT for axis in axes)
