"""The Python side of the strided copy that casts, flips, transposes, slices, pads and joins."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from opdex import _native
from opdex.runtime import Batch
from opdex.runtime.native import THREADS, CudaKernel, grid_of
from opdex.schema import Group
from opdex.schema.values import DTYPES

_MOVE = CudaKernel("move.cu", "move_all")
_FORMATS = {
    np.dtype(name).newbyteorder(order): (code, order == "S" and np.dtype(name).itemsize > 1)
    for code, name in enumerate(DTYPES)
    for order in ("S", "=")
}


def finished(planned: Any) -> Batch:
    """Return the output of a function of csrc/cpu/arrays.cpp, which leaves the launch on the GPU to this one."""
    if isinstance(planned, Batch):
        return planned
    output: Batch = planned[0]
    _inputs, blocks, count, variant, *tables = planned[1:]
    _MOVE(grid_of(blocks, count), THREADS, *tables, count, **variant)
    return output


def unpack(
    op: Group,
    raw: Batch,
    starts: npt.ArrayLike,
    shapes: npt.NDArray[np.int64],
    dtypes: np.dtype[Any] | Sequence[np.dtype[Any]],
    fortran: npt.ArrayLike,
    dtype: np.dtype[Any],
    anchors: npt.NDArray[np.int64] | None = None,
    extents: npt.NDArray[np.int64] | None = None,
    fill: float = 0,
) -> Batch:
    """Return the arrays that are stored in each sample's bytes, in C order and as `dtype`, on the same device.

    Args:
        op: The running operator.
        raw: The bytes.
        starts: The first byte of each array.
        shapes: A row for each array.
        dtypes: What they are stored as, in either byte order: one for all, or one for each.
        fortran: Whether each is in Fortran order.
        dtype: The element type of the result.
        anchors: With `extents`, a region of each array to return in place of the whole.
        extents: The shapes of those regions.
        fill: The value where a region is outside its array.
    """
    formats = np.empty((len(raw), 4), np.int64)
    formats[:, 0], formats[:, 3] = starts, fortran
    formats[:, 1:3] = _FORMATS[dtypes] if isinstance(dtypes, np.dtype) else [_FORMATS[one] for one in dtypes]
    if anchors is None or extents is None:
        anchors, extents = np.zeros_like(shapes), shapes
    if not len(raw) == op.context.size == len(shapes) or not shapes.shape == anchors.shape == extents.shape:
        raise ValueError("unpack needs a row of each table for each sample.")
    return finished(_native.arrays.unpack(op, raw, formats, shapes, dtype, anchors, extents, fill))
