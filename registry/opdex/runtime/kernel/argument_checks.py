"""Checking one argument's value against its type, choices and range, and giving it the form that kernels see."""

import enum
import itertools
import math
import numbers
import os
from collections.abc import Callable, Iterator, Set
from pathlib import Path
from typing import Any

import numpy as np

from opdex.schema import ArgumentRecord
from opdex.schema.annotations import ENUMS, class_name
from opdex.schema.errors import did_you_mean
from opdex.schema.validation import in_range
from opdex.schema.values import ValueType
from opdex.schema.wording import range_text, type_text

from .. import urls
from ..data.interchange import KnownScalar, is_array, to_array, to_dtype
from ..errors import warn_once

ARRAY_TYPE = ValueType("object", name="numpy.ndarray")


class _WrongType(Exception):
    pass


def convert(argument: ArgumentRecord, value: Any) -> Any:
    """Return a Python scalar, a tuple for a list type, a `Path` for a local path, or a NumPy dtype for a dtype."""
    try:
        try:
            return _convert(argument, argument.type, value)
        except _WrongType:
            return _convert(argument, argument.type, _as_integers(argument, value))
    except _WrongType:
        shown = f"an array of {value.dtype} with shape {tuple(value.shape)}" if is_array(value) else repr(value)
        shown = urls.without_secrets(shown)
        raise TypeError(f"argument {argument.name!r} must be {type_text(argument.type)}, not {shown:.200}.") from None


def _as_integers(argument: ArgumentRecord, value: Any) -> Any:
    """Return the integers that floats stand for. Only a number of samples may have a fraction, like `0.025 * rate`."""
    try:
        given = to_array(value) if is_array(value) else np.asarray(value)
    except (TypeError, ValueError):
        raise _WrongType from None
    floats = given.ravel().tolist()
    if given.dtype.kind != "f" or not all(map(math.isfinite, floats)):
        raise _WrongType
    integers = list(map(int, floats))
    # Numbers from 0 to 1 are more likely meant as shares: a probability, or a part of the image.
    if argument.type.kind == "int" and len(floats) == 1 and not 0 < abs(floats[0]) < 1:
        if integers != floats:
            if argument.unit != "samples":
                raise _WrongType
            warn_once(f"argument {argument.name!r} is an integer, so {floats[0]} counts as {integers[0]}.", UserWarning)
        return integers[0]
    if argument.type.kind != "list" or integers != floats or (argument.tensor and set(integers) - {0} == {1}):
        raise _WrongType
    return integers if given.ndim else integers[0]


def _convert(argument: ArgumentRecord, type_: ValueType, value: Any) -> Any:
    if isinstance(value, KnownScalar):
        value = value.value
    if type_.kind not in ("union", "object") and (isinstance(value, np.generic) or is_array(value)):
        if isinstance(value, type):
            return _CONVERTERS[type_.kind](argument, type_, value)
        array = value if isinstance(value, np.generic | np.ndarray) else to_array(value)
        if type_.kind == "enum" and array.size == 1 and array.dtype.kind in "iu":
            return _enum(argument, type_, _member(argument, type_, array.item()))
        if type_.kind == "list" and type_.items[0].kind != "list":
            value = array.ravel().tolist()
        else:
            value = array.item() if array.size == 1 and type_.kind != "list" else array.tolist()
    return _CONVERTERS[type_.kind](argument, type_, value)


def _in_range(argument: ArgumentRecord, value: float) -> Any:
    if not in_range(argument, value):
        raise ValueError(f"argument {argument.name!r} must be {range_text(argument)}, not {value}.")
    return value


def _bool(argument: ArgumentRecord, type_: ValueType, value: Any) -> Any:
    if not isinstance(value, int) or value not in (0, 1):
        raise _WrongType
    return bool(value)


def _int(argument: ArgumentRecord, type_: ValueType, value: Any) -> Any:
    if not isinstance(value, int):
        raise _WrongType
    if not -(2**63) <= value < 2**64:
        raise ValueError(f"argument {argument.name!r} must fit in 64 bits, and {value} does not.")
    return _in_range(argument, int(value))


def _float(argument: ArgumentRecord, type_: ValueType, value: Any) -> Any:
    if not isinstance(value, int | float | numbers.Real):
        raise _WrongType
    if argument.unit and math.isnan(value):
        raise ValueError(f"argument {argument.name!r} must be a number, not nan.")
    return _in_range(argument, float(value))


def _str(argument: ArgumentRecord, type_: ValueType, value: Any) -> Any:
    if not isinstance(value, str | os.PathLike):
        raise _WrongType
    return str(os.fspath(value))


def _path(argument: ArgumentRecord, type_: ValueType, value: Any) -> Any:
    path = _str(argument, type_, value)
    # A `Path` would lose one of a URL's two slashes.
    return urls.hidden(path) if urls.is_url(path) else Path(path)


def _dtype(argument: ArgumentRecord, type_: ValueType, value: Any) -> Any:
    try:
        dtype = to_dtype(value)
    except (TypeError, ValueError) as error:
        raise TypeError(f"argument {argument.name!r}: {error}.") from None
    if type_.choices and dtype.name not in type_.choices:
        raise ValueError(f"argument {argument.name!r} must be {type_text(type_)}, not {dtype}.")
    return dtype


def _enum(argument: ArgumentRecord, type_: ValueType, value: Any) -> Any:
    # DALI's enums are integers too. For a user's own enum, a number is more likely a mistake.
    if type(value) is int and argument.type.kind != "union" and type_.name.startswith("opdex.types."):
        value = _member(argument, type_, value)
    if not isinstance(value, enum.Enum) or class_name(type(value)) != type_.name:
        raise _WrongType
    if type_.subset and value.name not in type_.choices:
        raise ValueError(f"argument {argument.name!r} must be {type_text(type_)}, not {value.name}.")
    return value


def _member(argument: ArgumentRecord, type_: ValueType, number: int) -> enum.Enum:
    """Return the member that has a value. An array cannot hold the member itself."""
    try:
        return ENUMS[type_.name](number)
    except ValueError as error:
        raise ValueError(f"argument {argument.name!r}: {error}.") from None


def _literal(argument: ArgumentRecord, type_: ValueType, value: Any) -> Any:
    if not isinstance(value, int | str):
        raise _WrongType
    if value not in type_.choices:
        if isinstance(value, str) and value.lower() in type_.choices:
            return value.lower()
        hint = did_you_mean(str(value), (choice for choice in type_.choices if isinstance(choice, str)))
        raise ValueError(f"argument {argument.name!r} must be {type_text(type_)}, not {value!r}.{hint}")
    return value


def _list(argument: ArgumentRecord, type_: ValueType, value: Any) -> Any:
    item_type = type_.items[0]
    if isinstance(value, Set | Iterator):
        value = tuple(value)
    if not isinstance(value, list | tuple | range):
        value = (value,) * (type_.length or 1)
    elif item_type.kind in ("int", "float") and all(isinstance(row, list | tuple) for row in value):
        value = list(itertools.chain(*value))  # A matrix, row by row.
    if type_.length and len(value) != type_.length:
        raise ValueError(f"argument {argument.name!r} must have {type_.length} items, not {len(value)}.")
    return tuple([_convert(argument, item_type, item) for item in value])


def _union(argument: ArgumentRecord, type_: ValueType, value: Any) -> Any:
    refusal: Exception = _WrongType()
    for member in type_.items:
        try:
            converted = _convert(argument, member, value)
            is_path = type(converted) is str and any(one.kind == "path" for one in type_.items)
            return urls.hidden(converted) if is_path else converted
        except _WrongType:
            continue
        except (TypeError, ValueError) as error:
            refusal = error
    raise refusal


def _callable(argument: ArgumentRecord, type_: ValueType, value: Any) -> Any:
    if not callable(value):
        raise _WrongType
    return value


def _object(argument: ArgumentRecord, type_: ValueType, value: Any) -> Any:
    if type_ == ARRAY_TYPE:
        if not is_array(value) and not isinstance(value, list | tuple | numbers.Number):
            raise _WrongType
        array = to_array(value, copy=True)
        return array if isinstance(array, np.ndarray) else array.get()
    is_concrete = type_.name and not type_.name.startswith(("collections.abc.", "typing."))
    if is_concrete and not any(class_name(cls) == type_.name for cls in type(value).__mro__):
        raise _WrongType
    # Like a list, a dict counts as it was at the call.
    return dict(value) if type_.name == "builtins.dict" else value


_CONVERTERS: dict[str, Callable[[ArgumentRecord, ValueType, Any], Any]] = {
    "bool": _bool,
    "int": _int,
    "float": _float,
    "str": _str,
    "path": _path,
    "dtype": _dtype,
    "enum": _enum,
    "literal": _literal,
    "list": _list,
    "union": _union,
    "callable": _callable,
    "object": _object,
}
