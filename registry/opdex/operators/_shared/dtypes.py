"""Groups of element types, and small facts about them."""

import functools
from typing import Any

import numpy as np
import numpy.typing as npt

from opdex import types
from opdex.runtime.data.batch import Int64s
from opdex.schema.values import DTYPES

REAL = tuple(name for name in DTYPES if not name.startswith("complex"))
NUMBERS = tuple(name for name in REAL if name != "bool")
INTEGERS = tuple(name for name in DTYPES if "int" in name)


def float_for(*dtypes: types.DType) -> types.DType:
    """Return float32 if it holds every value of these types, and otherwise float64."""
    return types.FLOAT if all(dtype.itemsize <= 2 or dtype == types.FLOAT for dtype in dtypes) else types.FLOAT64


def check_real(dtype: types.DType) -> None:
    if dtype.kind == "c":
        raise TypeError(f"dtype {dtype} is not supported here.")


@functools.cache
def white_of(dtype: types.DType) -> int:
    """Return the value of a white pixel."""
    return 1 if dtype.kind == "f" else np.iinfo(dtype).max


def rounded(values: npt.NDArray[Any]) -> Int64s:
    """Round halves away from zero."""
    whole: Int64s = (values + np.copysign(0.5, values)).astype(np.int64)
    return whole
