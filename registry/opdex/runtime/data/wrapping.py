"""Tensors and batches from users' values."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..errors import SampleError
from .batch import Batch
from .interchange import is_array, to_array
from .memory import Array
from .tensor import Tensor


def to_tensor(value: Any, dtype: np.dtype[Any] | None = None, layout: str | None = None, *, copy: bool) -> Tensor:
    """Return one sample. A batch becomes a tensor whose first axis is the batch."""
    if isinstance(value, Batch):
        value = value.as_tensor()
    known = value if isinstance(value, Tensor) else None
    array = to_array(value if known is None else known.array, dtype, copy=copy)
    if known is None:
        return Tensor(array, checked_layout(layout or "", array.ndim))
    return Tensor(array, checked_layout(known.layout if layout is None else layout, array.ndim), known.source)


def to_batch(values: Any, dtype: np.dtype[Any] | None = None, layout: str | None = None, *, copy: bool) -> Batch:
    """Return a batch from its samples, or from an array whose first axis is the batch."""
    if type(values) is np.ndarray and values.ndim and len(values) and values.dtype.kind != "O":
        batch = Batch.from_array(to_array(values, dtype, copy=copy))
    elif isinstance(values, Batch):
        is_new = copy or dtype is not None
        batch = Batch.__new__(Batch)
        batch._adopt(values.with_storage(lambda array: to_array(array, dtype, copy=copy)) if is_new else values)
    elif is_array(values) and getattr(values, "dtype", None) != np.object_:
        whole = to_tensor(values, dtype, copy=copy)
        if whole.ndim == 0 or len(whole) == 0:
            raise ValueError(f"a batch needs at least one sample along its first axis, but the shape is {whole.shape}.")
        batch = Batch.from_array(whole.array, whole.layout[1:])
    elif isinstance(values, (list, Iterable)) and not isinstance(values, (str, bytes)):
        batch = _from_samples(list(values), dtype, layout, copy)
    else:
        raise TypeError(f"a batch is a list of samples or an array, not {type(values).__name__}.")
    if layout is not None:
        batch._layout = checked_layout(layout, batch.ndim)
    return batch


def _from_samples(values: Sequence[Any], dtype: np.dtype[Any] | None, layout: str | None, copy: bool) -> Batch:
    if set(map(type, values)) == {np.ndarray}:
        return _gathered([to_array(value, dtype, copy=copy) for value in values], "")
    arrays = [to_array(value.array if isinstance(value, Tensor) else value, dtype, copy=copy) for value in values]
    if len({array.dtype for array in arrays}) > 1 and all(isinstance(value, int | float | list) for value in values):
        # [[1, 2], [0.5]] is a batch of floats, and an empty list has no say.
        dtypes = {array.dtype for array in arrays if array.size}
        common = np.float32 if np.dtype(np.float32) in dtypes else np.result_type(*dtypes)
        arrays = [array.astype(common) for array in arrays]
    layouts = sorted({value.layout for value in values if isinstance(value, Tensor)} - {""})
    if len(layouts) > 1 and layout is None:
        raise ValueError(f"the samples of a batch share one layout, but these have {' and '.join(layouts)}.")
    return _gathered(arrays, layouts[0] if layouts else "")


def _gathered(arrays: Sequence[Array], layout: str) -> Batch:
    try:
        return Batch.from_samples(arrays, layout)
    except SampleError as error:
        sample, cause = next(iter(error.causes.items()))
        raise ValueError(f"sample {sample}: {cause}") from None


def checked_layout(layout: str, ndim: int) -> str:
    if layout and len(layout) != ndim:
        raise ValueError(f"layout {layout!r} names {len(layout)} axes, but a sample has {ndim}.")
    return str(layout)
