"""Arguments that give the shapes of an output."""

from typing import Any

import numpy.typing as npt

from opdex.runtime import Context, kernel
from opdex.runtime.data.batch import Int64s
from opdex.runtime.kernel import Lists


def rows_of(lists: Lists) -> npt.NDArray[Any]:
    """Return lists with an item for each axis as a table, with a row for each sample or one for all."""
    if kernel.any_of(lists.lengths != lists.items.shape[1]):
        fewest, most = lists.lengths.min(), lists.lengths.max()
        raise ValueError(f"the new shapes have {fewest} and {most} dimensions, but a batch has one number of them.")
    return lists.items


def shapes_of(context: Context) -> Int64s:
    """Return the argument `shape`, with a row for each sample. Left out, it has no axes."""
    shapes = rows_of(kernel.lists_of(context, "shape"))
    return shapes.repeat(context.size // len(shapes), axis=0)
