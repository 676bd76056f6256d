"""Giving arrays to a framework, where the user may keep them and write to them."""

import sys
from typing import Any

import numpy as np

from .batch import Batch
from .memory import Array
from .tensor import Tensor


def densified(batch: Batch) -> Batch:
    """Return the batch as one array, if its samples have one shape."""
    if batch.dense is not None or not batch.is_dense_tensor():
        return batch
    dense = Batch.from_array(batch.at(0)[None] if len(batch) == 1 else batch.as_array(), batch.layout)
    dense.origin = batch.origin
    return dense


def array_of(name: str, output: Batch | Tensor) -> Array:
    """Return an output as one array, or say why it is none."""
    if isinstance(output, Tensor):
        return output.array
    if output.dense is not None or output.is_dense_tensor():
        return output.as_array()
    shapes = output.shape
    other = next(place for place, shape in enumerate(shapes) if shape != shapes[0])
    first, second = (output.sources[place] or f"sample {output.indices[place]}" for place in (0, other))
    raise ValueError(
        f"Output {name!r} is ragged, so it cannot be one tensor: {first} has shape {shapes[0]}, and {second} has "
        f"{shapes[other]}. Give the samples one shape first, with pad, crop or resize."
    )


def claim(arrays: list[Array]) -> None:
    """Replace each array whose memory something else can reach with a copy. Drop the batches first.

    An output may be another output, a constant, or part of a data set's cache, and no operator says so. Counting
    references finds every such case, and costs less than copying a single sample.
    """
    for place in range(len(arrays)):
        if not _is_exclusive(arrays, place):
            arrays[place] = _copy(arrays[place])


def _holders(arrays: list[Array], place: int) -> list[int]:
    """Return how many references there are to an array, and to each that it is a view of."""
    array, counts = arrays[place], []
    while array is not None:
        counts.append(sys.getrefcount(array))
        array = getattr(array, "base", None)
    return counts


_ONE_HOLDER = max(_holders([np.empty(2)[1:]], 0))


def _is_exclusive(arrays: list[Array], place: int) -> bool:
    if max(_holders(arrays, place)) > _ONE_HOLDER:
        return False
    owner = array = arrays[place]
    if not isinstance(array, np.ndarray):
        return type(array.data.mem).__name__ == "PooledMemory"
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    return bool(owner.flags.owndata and array.flags.writeable)


def _copy(array: Array) -> Any:
    if isinstance(array, np.ndarray):
        return array.copy()
    with array.device:
        return array.copy()
