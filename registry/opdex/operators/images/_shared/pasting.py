"""Copying boxes of some batches onto a canvas."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from opdex import types
from opdex.runtime import Batch
from opdex.runtime.data.batch import Int64s
from opdex.runtime.kernel import Native, Plan, PythonKernel, Work, any_of
from opdex.runtime.kernel.move import MOVE, ZEROS, Padding, Stretch
from opdex.runtime.kernel.structs import Table

_NO_PADDING = Padding.table(fill_axis=-1)
_MOST_COMPARED = 16
"""More regions than this count as overlapping, since comparing all pairs would cost more than it saves."""


def pasted(
    sources: Sequence[Plan], samples: Int64s, boxes: Int64s, shapes: Int64s, dtype: types.DType, threads: int
) -> Plan:
    """Return canvases of zeros, with each region over those before it.

    Args:
        sources: The batch that each region comes from.
        samples: By region and sample of the output, the sample of that batch.
        boxes: The starts in the source, the extents and the starts in the output, by region, frame, sample and axis.
        shapes: The output's, with the axes F, H, W and C, or only the last three.
        dtype: The output's.
        threads: How many may work on it.
    """
    ndim = shapes.shape[1]
    starts, extents, corners = boxes[..., -ndim:]
    axes = np.array([range(each.ndim - ndim, each.ndim) for each in sources]).reshape(-1, 1, 1, ndim)
    stretches = Stretch.table(starts.shape, source_axis=axes, start=starts, extent=extents, target_start=corners)
    volumes, are_apart = extents.prod(axis=3).sum(axis=1), _are_apart(corners, corners + extents)
    covered = volumes.sum(axis=0) if are_apart else volumes.max(axis=0)
    function = functools.partial(_paste, threads, samples.tolist(), stretches, are_apart)
    initial = 0 if any_of(covered != shapes.prod(axis=1)) else None
    return Native(shapes, dtype, "FHWC"[-ndim:], Work(PythonKernel(function), (list(sources),), initial=initial))


def _are_apart(starts: Int64s, ends: Int64s) -> bool:
    if len(starts) > _MOST_COMPARED:
        return False
    meet = np.logical_and.reduce(np.maximum(starts[:, None], starts) < np.minimum(ends[:, None], ends), 4)
    return bool(np.count_nonzero(meet) == np.count_nonzero(meet.diagonal()))


def _paste(
    threads: int, samples: list[list[int]], stretches: Table, are_apart: bool, output: Batch, sources: list[Batch]
) -> None:
    """The pieces of one move are copied in any order, so regions that overlap each get a move of their own."""
    own, frames = list(range(len(output))), stretches.shape[1]
    layers = [
        [each if picks == own else each.take(picks)] * frames for each, picks in zip(sources, samples, strict=True)
    ]
    moves = [([*itertools.chain(*layers)], stretches)] if are_apart else zip(layers, stretches, strict=True)
    for batches, table in moves:
        if batches:
            MOVE.launch(threads, output, (batches, table, _NO_PADDING, ZEROS.fills), {})
