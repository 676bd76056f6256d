"""Arrays and dtypes from whatever users hold: Python values, NumPy, CuPy, torch, or anything with DLPack."""

import enum
import os
from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from opdex.schema.values import DTYPES

from ..device import gpu
from .memory import Array

SUPPORTED_DTYPES = frozenset(map(np.dtype, DTYPES))

_DLPACK_CUDA = (2, 13)
_PYTHON_DEFAULTS = {"i": "int32", "f": "float32", "c": "complex64"}
_NARROWER = {"float64": "float32", "int64": "int32", "uint64": "uint32"}


class TorchDType(Protocol):
    """What tells a torch dtype from other objects, without importing torch."""

    @property
    def is_floating_point(self) -> bool: ...


class KnownScalar:
    """A graph value that is one number, known before the pipeline runs. It also serves wherever a number does."""

    value: np.generic


DTypeName: TypeAlias = (
    Literal["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
    | Literal["float16", "float32", "float64", "complex64", "complex128"]
)
DTypeLike: TypeAlias = np.dtype[Any] | type[np.generic | bool | int | float | complex] | DTypeName | TorchDType
"""What callers may pass for a dtype: `types.FLOAT`, `np.float32`, "float32" or `torch.float32`."""


def to_dtype(value: Any) -> np.dtype[Any]:
    """Return the dtype for `types.FLOAT`, `np.float32`, "float32" or `torch.float32`."""
    if isinstance(value, np.dtype) and value in SUPPORTED_DTYPES:
        return value
    try:
        dtype: np.dtype[Any] = np.dtype(
            str(value).removeprefix("torch.") if type(value).__module__ == "torch" else value
        )
    except TypeError:
        raise TypeError(f"{value!r} is not a dtype of opdex; the dtypes are {', '.join(DTYPES)}") from None
    if dtype not in SUPPORTED_DTYPES:
        raise TypeError(f"dtype {dtype} is not supported; the dtypes are {', '.join(DTYPES)}")
    return dtype


def is_array(value: object) -> bool:
    """Tell whether a value is somebody's array or tensor."""
    return hasattr(value, "__dlpack__") or hasattr(value, "__cuda_array_interface__")


def to_array(
    value: Any, dtype: np.dtype[Any] | None = None, *, copy: bool = False, wanted: Sequence[str] = ()
) -> Array:
    """Return a C-contiguous NumPy or CuPy array in native byte order, sharing memory where it can.

    Python numbers become int32 or float32, or the first of the `wanted` dtypes that holds them. Text and paths
    become their bytes.
    """
    if type(value) is np.ndarray and value.dtype in SUPPORTED_DTYPES:
        if dtype is None:
            return value if not copy and value.flags.c_contiguous else value.copy()
        array = value
    elif isinstance(value, str | bytes | os.PathLike):
        array, copy = np.frombuffer(os.fsencode(value), np.uint8), True
    elif is_array(value) and not isinstance(value, np.ndarray):
        array = _borrow(value)
    else:
        value = _as_numbers(value)
        array = np.asarray(value)
        if array.dtype.newbyteorder("=") not in SUPPORTED_DTYPES:
            raise TypeError(f"expected an array of numbers, got {type(value).__name__} of {array.dtype}")
        if dtype is None:
            dtype = _python_dtype(array, wanted) if _is_python_data(value) else array.dtype.newbyteorder("=")
        elif _is_python_data(value):
            array = np.asarray(value, dtype)  # Unlike a cast, this refuses numbers that do not fit.
    return array.astype(array.dtype if dtype is None else dtype, order="C", copy=copy)


def to_constant(value: Any, wanted: Sequence[str] = ()) -> Array:
    """Return a graph's constant. NumPy's default 64-bit types narrow like Python's numbers, where the values fit."""
    array = to_array(value, wanted=wanted)
    narrow = _NARROWER.get(array.dtype.name)
    if narrow is None or not isinstance(value, np.ndarray) or (wanted and narrow not in wanted):
        return array
    with np.errstate(over="ignore"):
        narrowed = array.astype(narrow)
    fits = np.isinf(narrowed) == np.isinf(array) if array.dtype.kind == "f" else narrowed == array
    return narrowed if fits.all() else array


def _borrow(value: Any) -> Array:
    if hasattr(value, "resolve_neg"):
        to_dtype(value.dtype)
        # torch negates and conjugates lazily, which DLPack cannot say.
        value = value.detach().resolve_conj().resolve_neg()
    if hasattr(value, "__dlpack__") and value.__dlpack_device__()[0] not in _DLPACK_CUDA:
        return np.from_dlpack(value)
    return gpu.borrow(value)


def _as_numbers(value: Any) -> Any:
    """Return the numbers that enum members, alone or in a list, or a scalar constant stand for."""
    if isinstance(value, list | tuple) and value and isinstance(value[0], enum.Enum):
        return list(map(_as_numbers, value))
    return value.value if isinstance(value, enum.Enum | KnownScalar) else value


def _is_python_data(value: object) -> bool:
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return not isinstance(value, np.generic) and isinstance(value, int | float | complex | list | tuple | range)


def _python_dtype(array: Array, wanted: Sequence[str]) -> np.dtype[Any]:
    natural = _PYTHON_DEFAULTS.get(array.dtype.kind) or array.dtype.name
    for name in (natural,) if not wanted or natural in wanted else wanted:
        dtype = np.dtype(name)
        with np.errstate(invalid="ignore"):
            if np.can_cast(array.dtype, dtype, "same_kind") if dtype.kind in "fc" else _is_exact(array, dtype):
                return dtype
    return np.dtype(str(array.dtype))


def _is_exact(array: Array, dtype: np.dtype[Any]) -> bool:
    return array.dtype.kind != "c" and bool((array.astype(dtype) == array).all())
