"""The plan of `data[key]`: a window and a flip wherever those can stand for the key."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opdex import _native

from ..data.arithmetic import PER_SAMPLE, with_indices
from ..data.attributes import NO_LAYOUT
from ..data.batch import Batch, Int64s
from .checks import blame
from .launch import filled
from .move import flip, window
from .plan import Plan, reshape

Key = tuple[Any, ...]

_ALL = slice(None)
_FAR = 2**61
"""Beyond any extent."""


def indexed(op: Any, data: Plan, key: Key, positions: Sequence[Batch], new_axis_names: str = "") -> Plan:
    """Index each sample as NumPy does. `positions` has a batch for each ``PER_SAMPLE`` in the key."""
    for batch in positions:
        if batch.dtype.kind not in "iu":
            raise TypeError(f"an index must be an integer, not {batch.dtype}. Cast it first.")
    # With an ellipsis, an index on every axis still gives an array.
    key = key if ... in key else (*key, ...)
    items = _spelt_out(key, data.ndim)
    picks = tuple(item for item in items if item is not None)
    starts, extents = np.zeros(data.shapes.shape, np.int64), data.shapes.copy()
    for axis, item in enumerate(_with_columns(picks, positions)):
        if not isinstance(item, slice):
            starts[:, axis], extents[:, axis] = _position(item, data.shapes[:, axis], axis), 1
        elif picks[axis] != _ALL:
            starts[:, axis], extents[:, axis] = _span(item, data.shapes[:, axis])
    shapes, layout = _kept_axes(items, extents, data.layout, new_axis_names)
    # A move cannot skip elements, and an install of the doc tools has none.
    if not _native.IS_BUILT or any(isinstance(item, slice) and item.step not in (None, 1, -1) for item in picks):
        keys = tuple(_key_of(key, positions, sample) for sample in range(op.context.size))
        return filled(op, _copy_indexed, shapes, data.dtype, data, keys, layout=layout)
    part = window(data, starts, extents)
    if any(is_reversed := [isinstance(item, slice) and item.step == -1 for item in picks]):
        part = flip(part, np.array([is_reversed]))
    return part if shapes.shape[1] == data.ndim and None not in key else reshape(part, shapes, layout)


def _spelt_out(key: Key, ndim: int) -> Key:
    """Return a key with slices in place of its ellipsis."""
    if key.count(...) > 1:
        raise IndexError("an index can have only one ellipsis.")
    split, count = key.index(...), len(key) - key.count(None) - 1
    if count > ndim:
        raise IndexError(f"too many indices: {count}, for samples with {ndim} dimension{'s' * (ndim != 1)}.")
    return *key[:split], *[_ALL] * (ndim - count), *key[split + 1 :]


def _with_columns(key: Key, positions: Sequence[Batch]) -> Key:
    """Return a key whose indices are numbers, or columns with one for each sample, too small to overflow."""
    batches = iter(positions)

    def limited(index: Any) -> Any:
        if index is not PER_SAMPLE:
            return index and min(max(index, -_FAR), _FAR)
        column = next(batches).as_array()
        if column.itemsize == 8:
            column = np.minimum(column, _FAR)
        return np.maximum(column.astype(np.int64), -_FAR)

    return with_indices(limited, key)


def _position(index: int | Int64s, extents: Int64s, axis: int) -> Int64s:
    """Return an index counted from the front."""
    position: Int64s = index + (index < 0) * extents
    blame(
        (position < 0) | (position >= extents),
        lambda at: f"index {np.take(index, at, mode='wrap')} is out of bounds for axis {axis} with size {extents[at]}.",
    )
    return position


def _span(item: slice, extents: Int64s) -> tuple[Int64s, Int64s]:
    """Return the lowest index that a slice with a step of 1 or -1 picks, and how many any slice picks."""
    step = 1 if item.step is None else item.step
    if item.step is not None:
        blame(np.broadcast_to(step == 0, len(extents)), lambda _: "a slice's step cannot be zero.")
    is_reversed = step < 0

    # Ends count the gaps between elements, and a reversed slice starts in the gap after its first element.
    def gap(index: Any, otherwise: Int64s) -> Int64s:
        if index is None:
            return otherwise
        inside: Int64s = np.minimum(np.maximum(index + is_reversed + (index < 0) * extents, 0), extents)
        return inside

    last = extents * is_reversed
    start, stop = gap(item.start, last), gap(item.stop, extents - last)
    return np.minimum(start, stop), np.maximum(-((start - stop) // step), 0)


def _kept_axes(items: Key, extents: Int64s, layout: str, new_axis_names: str) -> tuple[Int64s, str]:
    """Return the extents of the axes that a key keeps or adds, and their names if all of them have one."""
    old, new = iter(range(extents.shape[1])), iter(new_axis_names)
    numbered = [(item, None if item is None else next(old)) for item in items]
    axes = [axis for item, axis in numbered if item is None or isinstance(item, slice)]
    shapes = np.empty((len(extents), len(axes)), np.int64)
    for at, axis in enumerate(axes):
        shapes[:, at] = 1 if axis is None else extents[:, axis]
    names = [next(new, "") if axis is None else layout[axis : axis + 1] for axis in axes]
    return shapes, "".join(names) if all(names) or None not in axes else NO_LAYOUT


def _key_of(key: Key, positions: Sequence[Batch], sample: int) -> Key:
    numbers = iter([batch.at(sample).item() for batch in positions])
    return with_indices(lambda item: next(numbers) if item is PER_SAMPLE else item, key) if positions else key


def _copy_indexed(op: Any, output: Batch, data: Batch, keys: Sequence[Key]) -> None:
    for target, sample, key in zip(output.samples, data.samples, keys, strict=True):
        target[...] = sample[key]
