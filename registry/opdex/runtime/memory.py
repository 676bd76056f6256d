"""Where batches get their memory."""

import math
import sys
from typing import Any, Literal, TypeAlias

import numpy as np

from opdex import _native

from . import gpu

Array: TypeAlias = Any
"""A NumPy array, or a CuPy array."""
Gpu: TypeAlias = Literal["gpu"]
Place: TypeAlias = Literal["cpu", Gpu]

MAX_SPARE_BYTES = 1 << 30
"""At most this much host memory that no batch refers to is kept for later batches."""
# Below this size, the C library recycles memory by itself.
_MIN_RECYCLED_BYTES = 1 << 17
_MAX_BYTES = 1 << 48


def array_module(device: Place) -> Any:
    """Return NumPy or CuPy."""
    return np if device == "cpu" else gpu.cupy()


def empty(shape: int | tuple[int, ...], dtype: np.dtype[Any], device: Place) -> Array:
    """Return an array that nothing else refers to."""
    size = (math.prod(shape) if isinstance(shape, tuple) else shape) * dtype.itemsize
    if size > _MAX_BYTES:
        raise ValueError(f"cannot allocate {size} bytes for a batch of {dtype} with shape {shape}.")
    if device == "gpu":
        return gpu.cupy().ndarray(shape, dtype)
    if size < _MIN_RECYCLED_BYTES:
        return np.empty(shape, dtype)
    try:
        return np.ndarray(shape, dtype, _native.core.recycled_bytes(size, MAX_SPARE_BYTES))
    except MemoryError:
        raise MemoryError(f"cannot allocate {size} bytes for a batch of {dtype} with shape {shape}.") from None


def release() -> None:
    """Hand the spare host memory back to the system."""
    if core := sys.modules.get("opdex._native.core"):
        core.release_memory()
