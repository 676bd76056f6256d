"""Where batches get their memory."""

from typing import Any, Literal, TypeAlias

import numpy as np

from . import gpu

Array: TypeAlias = Any
"""A NumPy array, or a CuPy array."""
Gpu: TypeAlias = Literal["gpu"]
Place: TypeAlias = Literal["cpu", Gpu]


def array_module(device: Place) -> Any:
    """Return NumPy or CuPy."""
    return np if device == "cpu" else gpu.cupy()


def empty(shape: int | tuple[int, ...], dtype: np.dtype[Any], device: Place) -> Array:
    """Return an array that nothing else refers to."""
    return array_module(device).empty(shape, dtype)
