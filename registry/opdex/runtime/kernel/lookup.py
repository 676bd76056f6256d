"""The primitive that picks rows of a table by their numbers."""

import numpy as np

from .bodies import CppKernel
from .checks import any_of, blame
from .launch import Native, Work
from .plan import Plan, for_each_sample

_TAKE = CppKernel("ops/take.cpp", cost=4)


def take(table: Plan, indices: Plan) -> Plan:
    """Return ``table[indices]`` of each sample. An index outside the table, or below 0, picks its last row."""
    if indices.dtype.kind not in "biu":
        raise TypeError(f"an index must be an integer, not {indices.dtype}. Cast it first.")
    size = max(len(table.shapes), len(indices.shapes))
    indices = for_each_sample(indices, size)
    if any_of(is_empty := table.shapes[:, 0] == 0):
        blame(is_empty & indices.shapes.all(axis=1), lambda _: "there is nothing to pick from.")
    shapes = np.empty((size, indices.ndim + table.ndim - 1), np.int64)
    shapes[:, : indices.ndim], shapes[:, indices.ndim :] = indices.shapes, table.shapes[:, 1:]
    return Native(shapes, table.dtype, indices.layout if table.ndim == 1 else "", Work(_TAKE, (table, indices)))
