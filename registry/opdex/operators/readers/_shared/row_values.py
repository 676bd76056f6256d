"""Making a batch of the values that rows hold: arrays, tensors, numbers, bytes, text and PIL images."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from opdex.runtime import Batch, Context, Tensor
from opdex.runtime.data.attributes import TEXT_LAYOUT
from opdex.runtime.data.interchange import is_array, to_array
from opdex.runtime.data.memory import Array


class Value(NamedTuple):
    """One output of one sample."""

    array: Array
    layout: str = ""
    is_python: bool = False
    """It was made of Python numbers, so it takes a wider dtype if the others have one."""


def to_value(value: Any) -> Value:
    """Return a copy, since a data set may keep the memory or use it again."""
    if isinstance(value, str | os.PathLike):
        return Value(to_array(os.fspath(value).encode(errors="surrogateescape")), TEXT_LAYOUT)
    if isinstance(value, bytes | bytearray | memoryview):
        return Value(to_array(bytes(value)))
    if (images := sys.modules.get("PIL.Image")) and isinstance(value, images.Image):
        return Value(to_array(np.atleast_3d(np.array(value))), "HWC")
    if isinstance(value, Tensor):
        return Value(to_array(value.array, copy=True), value.layout)
    if value is None:
        raise ValueError("it is None.")
    if isinstance(first := value[0] if isinstance(value, list) and value else value, Mapping):
        raise ValueError(f"it holds dicts. Name one of its keys after a dot, in 'fields': {list(first)}.")
    if is_array(value) and getattr(value, "dtype", None) != np.object_:
        return Value(to_array(value, copy=True))
    array = np.array(value.tolist() if isinstance(value, np.ndarray) else value)
    if array.dtype.kind in "OSU":
        advice = ' To take one item of a list, add its position, as in "captions.0".' * (array.ndim > 0)
        raise ValueError(f"it is {value!r:.100}, which is no array, number, bytes, text or image.{advice}")
    return Value(to_array(array), is_python=isinstance(value, int | float | list | tuple))


class Collator:
    """Makes the batches of one output."""

    def __init__(self) -> None:
        self._model: Array | None = None
        """An empty list tells neither its dtype nor its other extents. They come from the latest value that did."""

    def of_values(self, values: Sequence[Value]) -> Batch:
        telling = [value for value in values if value.array.shape != (0,) or value.layout]
        dtypes = {value.array.dtype for value in telling}
        arrays = [value.array for value in values]
        if len(dtypes) > 1 and all(value.is_python for value in telling):
            arrays = [array.astype(np.result_type(*dtypes)) for array in arrays]
        if (model := next((array for array in arrays if array.size), None)) is not None and model.ndim:
            self._model = model[:0].copy()
        if self._model is not None:
            arrays = [self._model if array.shape == (0,) else array for array in arrays]
        batch = Batch.from_samples(arrays, telling[0].layout if telling else "")
        batch.widened = [at for at, value in enumerate(values) if value.array.dtype != batch.dtype and value.array.size]
        return batch

    def of_rows(self, context: Context, rows: Array) -> Batch:
        """Return the batch for a NumPy array with a row for each sample. The rows may be text or other objects."""
        if rows.dtype.kind in "biufc":
            return Batch.from_array(to_array(rows))
        return self.of_values(context.map(lambda sample: to_value(rows[sample]), parallel=False))
